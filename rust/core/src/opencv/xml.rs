//! XML as a flat tree of names and text, which no depth of nesting can make overflow the stack.

use std::borrow::Cow;

use memchr::memmem;
use quick_xml::Reader;
use quick_xml::events::Event;

use crate::{Error, Result, ensure};

/// Elements in document order. Each is followed by its descendants.
pub struct Document<'a> {
    source: &'a str,
    entries: Vec<Entry>,
}

/// Places in the source, which is shorter than 4 GiB.
struct Entry {
    name: (u32, u32),
    content: (u32, u32),
    descendants: u32,
}

#[derive(Clone, Copy)]
pub struct Element<'a> {
    document: &'a Document<'a>,
    index: usize,
}

/// Blanks the comments but for their line ends: real ones hold `--` and bytes in any encoding.
pub fn without_comments(content: &[u8]) -> String {
    let mut bytes = content.to_vec();
    let (opening, closing) = (memmem::Finder::new("<!--"), memmem::Finder::new("-->"));
    let mut done = 0;
    while let Some(start) = opening.find(&bytes[done..]).map(|at| done + at) {
        let Some(length) = closing.find(&bytes[start + 4..]) else { break };
        done = start + length + 7;
        bytes[start..done].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
    String::from_utf8(bytes)
        .unwrap_or_else(|error| Cow::into_owned(String::from_utf8_lossy(error.as_bytes())))
}

fn fault_at(source: &str, place: usize, cause: impl std::fmt::Display) -> Error {
    let line = 1 + source.bytes().take(place).filter(|&byte| byte == b'\n').count();
    let cause: String = cause.to_string().chars().take(200).collect();
    Error(format!("line {line}: {}", cause.replace(char::is_control, " ")))
}

impl<'a> Document<'a> {
    pub fn parse(source: &'a str) -> Result<Self> {
        ensure!(u32::try_from(source.len()).is_ok(), "the file is too large");
        // The parser would skip a byte-order mark without counting it.
        let source = source.trim_start_matches('\u{feff}');
        let mut reader = Reader::from_str(source);
        reader.config_mut().expand_empty_elements = true;
        let (mut entries, mut open) = (Vec::<Entry>::new(), Vec::new());
        loop {
            let before = reader.buffer_position() as u32;
            match reader.read_event() {
                Ok(Event::Start(tag)) => {
                    open.push(entries.len());
                    let name = (before + 1, before + 1 + tag.name().0.len() as u32);
                    let after = reader.buffer_position() as u32;
                    entries.push(Entry { name, content: (after, after), descendants: 0 });
                }
                Ok(Event::End(_)) => {
                    if let Some(index) = open.pop() {
                        entries[index].content.1 = before;
                        entries[index].descendants = (entries.len() - index - 1) as u32;
                    }
                }
                Ok(Event::Eof) => break,
                Ok(_) => {}
                Err(error) => {
                    let place = reader.error_position() as usize;
                    return Err(fault_at(source, place, format!("malformed XML: {error}")));
                }
            }
        }
        ensure!(!entries.is_empty(), "the file holds no XML");
        ensure!(open.is_empty(), "the XML is cut short");
        Ok(Self { source, entries })
    }

    pub fn root(&self) -> Element<'_> {
        Element { document: self, index: 0 }
    }
}

impl<'a> Element<'a> {
    fn entry(self) -> &'a Entry {
        &self.document.entries[self.index]
    }

    fn span(self, (start, end): (u32, u32)) -> &'a str {
        self.document.source.get(start as usize..end as usize).unwrap_or_default()
    }

    pub fn name(self) -> &'a str {
        self.span(self.entry().name)
    }

    pub fn text(self) -> &'a str {
        self.span(self.entry().content).trim_ascii()
    }

    pub fn children(self) -> impl Iterator<Item = Element<'a>> {
        let last = self.index + self.entry().descendants as usize;
        let at = move |index| (index <= last).then_some(Element { index, ..self });
        std::iter::successors(at(self.index + 1), move |child| {
            at(child.index + child.entry().descendants as usize + 1)
        })
    }

    pub fn find(self, name: &str) -> Option<Element<'a>> {
        self.children().find(|child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Result<Element<'a>> {
        self.find(name).ok_or_else(|| self.fault(format!("<{name}> is missing")))
    }

    /// An error that gives this element's line.
    pub fn fault(self, cause: impl std::fmt::Display) -> Error {
        fault_at(self.document.source, self.entry().name.0 as usize, cause)
    }

    pub fn require(self, holds: bool, cause: impl std::fmt::Display) -> Result<()> {
        if holds { Ok(()) } else { Err(self.fault(cause)) }
    }

    /// The text's numbers, each of which is finite in single precision.
    pub fn numbers(self) -> impl Iterator<Item = Result<f64>> {
        self.text().split_ascii_whitespace().map(move |word| {
            let number = word.parse().ok().filter(|&number: &f64| (number as f32).is_finite());
            number.ok_or_else(|| self.fault(format!("expected a finite number, not {word}")))
        })
    }

    pub fn exactly<const COUNT: usize>(self) -> Result<[f64; COUNT]> {
        let wrong_count = || self.fault(format!("<{}> must hold {COUNT} number(s)", self.name()));
        let (mut numbers, mut values) = (self.numbers(), [0.0; COUNT]);
        for value in &mut values {
            *value = numbers.next().ok_or_else(wrong_count)??;
        }
        if numbers.next().is_some() { Err(wrong_count()) } else { Ok(values) }
    }
}
