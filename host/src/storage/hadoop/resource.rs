//! Parses one Hadoop configuration file, with the files that it includes.

use anyhow::{Context, Result, ensure};
use roxmltree::{Document, Node, ParsingOptions};
use std::fs;
use std::path::{Path, PathBuf};

/// Stops a file that includes itself.
const MAX_INCLUDE_DEPTH: usize = 32;

pub struct Property {
    pub name: String,
    /// `None` for an empty element, which leaves an earlier value in effect.
    pub value: Option<String>,
    pub is_final: bool,
}

/// Returns the properties of the file `path`, in document order.
pub fn read_properties(path: &Path) -> Result<Vec<Property>> {
    let mut parser = Parser { directory: get_parent(path), properties: Vec::new() };
    parser.parse_file(path, 0)?;
    Ok(parser.properties)
}

struct Parser<'a> {
    /// The configuration directory, which Hadoop has on its class path.
    directory: &'a Path,
    properties: Vec<Property>,
}

impl Parser<'_> {
    fn parse_file(&mut self, path: &Path, depth: usize) -> Result<()> {
        let mut parse = || {
            ensure!(
                depth <= MAX_INCLUDE_DEPTH,
                "xi:include is nested over {MAX_INCLUDE_DEPTH} deep"
            );
            let text = read_text(path)?;
            // The parser borrows an entity's text. Few files have entities, and they are small.
            let resolve_entity = |_: Option<&str>, uri: &str| {
                let entity = get_parent(path).join(strip_file_scheme(uri));
                // An unreadable entity is an error only where it is referenced.
                Ok(read_text(&entity).ok().map(|text| &*text.leak()))
            };
            let options = ParsingOptions {
                allow_dtd: true,
                entity_resolver: Some(&resolve_entity),
                ..ParsingOptions::default()
            };
            let document = Document::parse_with_options(&text, options)?;
            self.parse_element(document.root_element(), path, depth)
        };
        parse().with_context(|| format!("cannot load {}", path.display()))
    }

    /// Like Hadoop's parser, ignores namespaces and the nesting of elements.
    fn parse_element(&mut self, node: Node, path: &Path, depth: usize) -> Result<()> {
        match node.tag_name().name() {
            "property" => self.properties.extend(parse_property(node)),
            "include" => {
                let href = node.attribute("href").context("an xi:include has no href")?;
                match self.find_included_file(href, path) {
                    // Its children are the fallback, which is then unused.
                    Some(included) => return self.parse_file(&included, depth + 1),
                    None => ensure!(
                        node.children().any(|child| child.tag_name().name() == "fallback"),
                        "it includes {href}, which is not a local file that exists; correct the href, or add an xi:fallback"
                    ),
                }
            }
            _ => {}
        }
        node.children().try_for_each(|child| self.parse_element(child, path, depth))
    }

    fn find_included_file(&self, href: &str, including_file: &Path) -> Option<PathBuf> {
        let bases = [self.directory, get_parent(including_file)];
        bases.into_iter().map(|base| base.join(strip_file_scheme(href))).find(|path| path.exists())
    }
}

fn parse_property(property: Node) -> Option<Property> {
    let get_field = |name: &str| {
        let elements = property.children().filter(|child| child.tag_name().name() == name);
        let text = elements.map(collect_text).rfind(|text| !text.is_empty());
        text.or_else(|| property.attribute(name).map(str::to_owned))
    };
    Some(Property {
        name: get_field("name")?.trim().to_owned(),
        value: get_field("value"),
        is_final: get_field("final").is_some_and(|text| text == "true"),
    })
}

/// Joins the text on both sides of comments.
fn collect_text(element: Node) -> String {
    element.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect()
}

/// Decodes by the byte order mark, else as UTF-8, else as Latin-1.
fn read_text(path: &Path) -> std::io::Result<String> {
    let bytes = fs::read(path)?;
    let is_utf8 = str::from_utf8(&bytes).is_ok();
    let encoding = if is_utf8 { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    Ok(encoding.decode(&bytes).0.into_owned())
}

fn strip_file_scheme(uri: &str) -> &str {
    uri.strip_prefix("file://").or_else(|| uri.strip_prefix("file:")).unwrap_or(uri)
}

fn get_parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
