//! Explains why a component is not a job.

use wasmtime::component::Component;

const PACKAGE: &str = "mapwasm:job/";
const GRANTED_WASI_PACKAGES: [&str; 6] = ["cli", "clocks", "filesystem", "io", "random", "sockets"];

pub fn list_imports(component: &Component) -> Vec<String> {
    let component_type = component.component_type();
    let names = component_type.imports(component.engine()).map(|(name, _)| name.to_owned());
    // The rest are the names of types, which grant nothing.
    names.filter(|name| name.contains(':')).collect()
}

pub fn describe_link_error(component: &Component, error: &wasmtime::Error) -> String {
    let imports = list_imports(component);
    let parse_version =
        |name: &str| name.rsplit_once('@').map_or("", |(_, version)| version).to_owned();
    let contract_version =
        imports.iter().find(|name| name.starts_with(PACKAGE)).map(|name| parse_version(name));
    let is_granted = |name: &String| {
        let is_wasi = GRANTED_WASI_PACKAGES
            .iter()
            .any(|package| name.starts_with(&format!("wasi:{package}/")));
        name.starts_with(PACKAGE) || is_wasi && parse_version(name).starts_with("0.2.")
    };
    if let Some(other) = contract_version.filter(|version| !version.starts_with("0.1.")) {
        format!(
            "it is for version {other} of the contract, and this mapwasm has 0.1; rebuild it with \
             `mapwasm build`, or run it with the mapwasm that built it"
        )
    } else if let Some(refused) = imports.iter().find(|name| !is_granted(name)) {
        format!(
            "it imports {refused}, which the sandbox does not grant; remove the code or the library \
             that uses it, and pass data in with --file"
        )
    } else if component.get_export_index(None, "configure").is_none() {
        "it is for another world than mapwasm:job; start from `mapwasm new`".to_owned()
    } else {
        format!(
            "it does not match the world mapwasm:job@0.1.0 ({error:#}); rebuild it with `mapwasm build`"
        )
    }
}
