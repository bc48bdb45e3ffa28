//! Lists, for each word, the files that contain it: `word<TAB>a.txt,b.txt`, sorted by name.

use mapwasm_sdk::prelude::*;

#[job]
fn inverted_index() -> Job {
    lines().map(split_words).combine(|(), ()| {}).group_by_first().reduce(list_files).write()
}

/// With the file in the key, the combiner drops duplicates and the files arrive sorted.
fn split_words(line: Record, out: &mut Emitter<(&[u8], &[u8]), ()>) -> Result {
    let file = line.file_name().as_bytes();
    for word in line.words() {
        out.emit((word, file), ());
    }
    Ok(())
}

fn list_files(
    word: &[u8],
    mut files: Values<(&[u8], ())>,
    out: &mut Emitter<&[u8], &[u8]>,
) -> Result {
    let mut list = Vec::new();
    let mut last_file_start = 0;
    while let Some((file, ())) = files.next() {
        if list[last_file_start..] != *file {
            list.push(b',');
            last_file_start = list.len();
            list.extend(file);
        }
    }
    out.emit(word, &list[1..]);
    Ok(())
}
