//! Formats a guest's backtrace.

use wasmtime::{FrameInfo, WasmBacktrace};

/// A panic's own frames take about a dozen of those that are captured.
pub const MAX_CAPTURED_FRAMES: usize = 40;
const MAX_SHOWN_FRAMES: usize = 8;

/// Formats the innermost frames, without those of the panic machinery.
pub fn format_trap_backtrace(error: &wasmtime::Error) -> String {
    let frames = list_frames(error);
    format_frames(&frames[find_panic_end(&frames).unwrap_or(0)..])
}

/// Empty unless the guest panicked: a returned error has already unwound the relevant frames.
pub fn format_panic_backtrace(error: &wasmtime::Error) -> String {
    let frames = list_frames(error);
    find_panic_end(&frames).map(|end| format_frames(&frames[end..])).unwrap_or_default()
}

/// A function, and its file and line if the job has debug information.
type Frame = (String, Option<String>);

fn list_frames(error: &wasmtime::Error) -> Vec<Frame> {
    let frames = error.downcast_ref().map(WasmBacktrace::frames).unwrap_or_default();
    frames.iter().flat_map(expand_inlined).collect()
}

fn expand_inlined(frame: &FrameInfo) -> Vec<Frame> {
    let demangle = |name| format!("{:#}", rustc_demangle::demangle(name));
    if frame.symbols().is_empty() {
        return Vec::from_iter(frame.func_name().map(|name| (demangle(name), None)));
    }
    let frames = frame.symbols().iter().map(|symbol| {
        let location =
            symbol.file().zip(symbol.line()).map(|(file, line)| format!("{file}:{line}"));
        (demangle(symbol.name().or(frame.func_name()).unwrap_or("?")), location)
    });
    frames.collect()
}

fn find_panic_end(frames: &[Frame]) -> Option<usize> {
    let is_panic = |(name, _): &Frame| {
        name.starts_with("core::panicking::") || name.starts_with("std::panicking::")
    };
    frames.iter().rposition(is_panic).map(|last| last + 1)
}

fn format_frames(frames: &[Frame]) -> String {
    let line = |(name, location): &Frame| match location {
        Some(location) => format!("\n    in {name}, at {location}"),
        None => format!("\n    in {name}"),
    };
    frames.iter().take(MAX_SHOWN_FRAMES).map(line).collect()
}
