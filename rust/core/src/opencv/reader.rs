//! Reads OpenCV's new and old XML layouts, and refuses whatever has no defined result.

use super::cascade::{Cascade, Child, Node, Rect, Stage, Test};
use super::xml::{self, Document, Element};
use crate::{Result, ensure};

/// A window's sum of squares fits in 32 bits up to this side.
const LARGEST_WINDOW: f64 = 256.0;
const MOST_NODES: usize = 65_536;
/// OpenCV lowers every stage's threshold by this much.
const STAGE_EPSILON: f32 = 1e-5;

/// Gives `None` for a sound OpenCV storage file that holds something else.
pub fn read(content: &[u8]) -> Result<Option<Cascade>> {
    let source = xml::without_comments(content);
    ensure!(!content.is_empty(), "the file is empty");
    let is_xml = source.trim_start_matches('\u{feff}').trim_start().starts_with('<');
    ensure!(is_xml, "the file is not UTF-8 XML (cascades in YAML or JSON are not read)");
    let document = Document::parse(&source)?;
    let root = document.root();
    let cause = format_args!("the root element is <{}>, not <opencv_storage>", root.name());
    root.require(root.name() == "opencv_storage", cause)?;
    let Some(top) = root.children().next().filter(|top| top.find("stages").is_some()) else {
        return Ok(None);
    };
    let is_old = top.find("size").is_some() && top.find("stageType").is_none();
    let cascade = if is_old { read_old(top) } else { read_new(top) }?;
    top.require(!cascade.stages.is_empty(), "the cascade has no stages")?;
    Ok(Some(cascade))
}

fn read_new(top: Element) -> Result<Cascade> {
    let (stage_type, kind) = (top.child("stageType")?, top.child("featureType")?);
    stage_type.require(stage_type.text().trim_matches('"') == "BOOST", "stages must be BOOST")?;
    let is_lbp = match kind.text().trim_matches('"') {
        "HAAR" => false,
        "LBP" => true,
        other => {
            return Err(kind.fault(format!("only HAAR and LBP cascades can run, not {other}")));
        }
    };
    let ([width], [height]) = (top.child("width")?.exactly()?, top.child("height")?.exactly()?);
    let mut cascade = blank(top, [width, height], is_lbp)?;
    let features = top.child("features")?.children().enumerate().map(|(index, feature)| {
        within_limit(feature, index)?;
        if is_lbp { lbp_feature(feature, &cascade) } else { haar_feature(feature, &cascade) }
    });
    let features = features.collect::<Result<Vec<Test>>>()?;

    let node_length = if is_lbp { 11 } else { 4 };
    let stages = top.child("stages")?;
    let mut trees = stages.children().filter_map(|stage| stage.find("weakClassifiers"));
    let is_stump = |tree: Element| {
        let nodes = tree.find("internalNodes").map_or("", Element::text);
        nodes.split_ascii_whitespace().nth(node_length).is_none()
    };
    let only_stumps = trees.all(|trees| trees.children().all(is_stump));
    for stage in stages.children() {
        for tree in stage.child("weakClassifiers")?.children() {
            let numbers = |name| tree.child(name)?.numbers().collect::<Result<Vec<f64>>>();
            let (fields, leaves) = (numbers("internalNodes")?, numbers("leafValues")?);
            let fits = fields.len() + node_length == leaves.len() * node_length;
            tree.require(fits, "the tree's nodes do not match its leaves")?;
            for fields in fields.chunks_exact(node_length) {
                within_limit(tree, cascade.nodes.len())?;
                let child = |field: f64| match index(field.abs()) {
                    Some(node) if field > 0.0 => Ok(Child::Node(node)),
                    Some(leaf) if leaf < leaves.len() => Ok(Child::Leaf(leaves[leaf] as f32)),
                    _ => Err(tree.fault(format!("the tree has no child {field}"))),
                };
                // OpenCV never reads the children in a file of stumps.
                let (left, right) = if only_stumps { (0.0, -1.0) } else { (fields[0], fields[1]) };
                let feature = index(fields[2]).and_then(|feature| features.get(feature));
                let missing = || tree.fault(format!("there is no feature {}", fields[2]));
                let test = with_split(*feature.ok_or_else(missing)?, &fields[3..]);
                cascade.nodes.push(Node { test, left: child(left)?, right: child(right)? });
            }
            end_tree(tree, &mut cascade)?;
        }
        end_stage(stage.child("stageThreshold")?, &mut cascade)?;
    }
    Ok(cascade)
}

fn read_old(top: Element) -> Result<Cascade> {
    let mut cascade = blank(top, top.child("size")?.exactly()?, false)?;
    for stage in top.child("stages")?.children() {
        for tree in stage.child("trees")?.children() {
            for node in tree.children() {
                within_limit(node, cascade.nodes.len())?;
                let child = |leaf: &str, branch: &str| match node.find(leaf) {
                    Some(leaf) => leaf.exactly().map(|[value]| Child::Leaf(value as f32)),
                    None => node.child(branch)?.exactly().map(|[at]| Child::Node(at as usize)),
                };
                let mut feature = haar_feature(node.child("feature")?, &cascade)?;
                if let Test::Haar { rects: [.., third], .. } = &mut feature
                    && third.1.abs() < f32::EPSILON
                {
                    *third = Default::default();
                }
                cascade.nodes.push(Node {
                    test: with_split(feature, &node.child("threshold")?.exactly::<1>()?),
                    left: child("left_val", "left_node")?,
                    right: child("right_val", "right_node")?,
                });
            }
            end_tree(tree, &mut cascade)?;
        }
        end_stage(stage.child("stage_threshold")?, &mut cascade)?;
    }
    Ok(cascade)
}

fn index(number: f64) -> Option<usize> {
    (f64::from(number as u32) == number).then_some(number as usize)
}

fn within_limit(element: Element, count: usize) -> Result<()> {
    let cause = format_args!("the cascade is past the limit of {MOST_NODES} nodes or features");
    element.require(count < MOST_NODES, cause)
}

fn blank(top: Element, size: [f64; 2], is_lbp: bool) -> Result<Cascade> {
    let fits = size.iter().all(|side| (3.0..=LARGEST_WINDOW).contains(side) && side.fract() == 0.0);
    let [width, height] = size;
    let cause =
        format_args!("the window is {width}x{height}; a side is 3 to {LARGEST_WINDOW} pixels");
    top.require(fits, cause)?;
    let (width, height) = (width as usize, height as usize);
    Ok(Cascade { width, height, is_lbp, stages: vec![], trees: vec![], nodes: vec![] })
}

fn end_tree(tree: Element, cascade: &mut Cascade) -> Result<()> {
    let start = cascade.trees.last().map_or(0, |previous| previous.end);
    let nodes = &cascade.nodes[start..];
    tree.require(!nodes.is_empty(), "the tree has no nodes")?;
    for (parent, node) in nodes.iter().enumerate() {
        for child in [node.left, node.right] {
            let sound = !matches!(child, Child::Node(at) if at <= parent || at >= nodes.len());
            tree.require(sound, "a node's child must be a later node of its tree")?;
        }
    }
    cascade.trees.push(start..cascade.nodes.len());
    Ok(())
}

fn end_stage(threshold: Element, cascade: &mut Cascade) -> Result<()> {
    let trees = cascade.stages.last().map_or(0, |previous| previous.trees.end)..cascade.trees.len();
    threshold.require(!trees.is_empty(), "the stage has no trees")?;
    let [threshold] = threshold.exactly()?;
    cascade.stages.push(Stage { trees, threshold: threshold as f32 - STAGE_EPSILON });
    Ok(())
}

/// The feature with its node's threshold or subset.
fn with_split(mut feature: Test, fields: &[f64]) -> Test {
    match &mut feature {
        Test::Haar { threshold, .. } => *threshold = fields[0] as f32,
        Test::Lbp { subset, .. } => *subset = std::array::from_fn(|at| fields[at] as i64 as u32),
    }
    feature
}

fn haar_feature(feature: Element, cascade: &Cascade) -> Result<Test> {
    let tilted = feature.find("tilted").map_or(Ok([0.0]), Element::exactly)? != [0.0];
    let mut rects = [Default::default(); 3];
    for (slot, item) in feature.child("rects")?.children().enumerate() {
        item.require(slot < rects.len(), "a feature has at most three rectangles")?;
        let [x, y, width, height, weight] = item.exactly()?;
        rects[slot] = (rectangle(item, [x, y, width, height], tilted, 1, cascade)?, weight as f32);
    }
    Ok(Test::Haar { rects, threshold: 0.0 })
}

fn lbp_feature(feature: Element, cascade: &Cascade) -> Result<Test> {
    let item = feature.child("rect")?;
    Ok(Test::Lbp { cell: rectangle(item, item.exactly()?, false, 3, cascade)?, subset: [0; 8] })
}

/// A rectangle, of which a grid of `repeats` by `repeats` must lie within the window.
fn rectangle(
    item: Element,
    fields: [f64; 4],
    tilted: bool,
    repeats: i32,
    cascade: &Cascade,
) -> Result<Rect> {
    let cause = "the rectangle is not within the window's pixels";
    let whole = |&field: &f64| field <= LARGEST_WINDOW && index(field).is_some();
    item.require(fields.iter().all(whole), cause)?;
    let [x, y, width, height] = fields.map(|field| field as i32);
    let rect = Rect { x, y, width, height, tilted };
    let inside = [(0, 0), (width, 0), (0, height), (width, height)].iter().all(|(across, down)| {
        let (x, y) = rect.point(across * repeats, down * repeats);
        (0..=cascade.width as i32).contains(&x) && y <= cascade.height as i32
    });
    item.require(inside, cause).map(|()| rect)
}
