"""The kinds of video file that are read and written."""

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"}
    | {".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)

# These containers hold a time for each frame, so they can keep any video's timing.
ANNOTATED_SUFFIXES = frozenset({".m4v", ".mkv", ".mov", ".mp4", ".webm"})
