//! Selects the runtime for a job by its first bytes.

use super::traits::{RuntimeResources, TaskRuntime};
use super::{binary::JobBinary, component::ComponentRuntime};
use anyhow::{Result, bail};

pub fn load_runtime(
    binary: &JobBinary,
    resources: RuntimeResources,
) -> Result<Box<dyn TaskRuntime>> {
    let name = &binary.name;
    match binary.bytes[..] {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => {
            Ok(Box::new(ComponentRuntime::load(binary, resources)?))
        }
        [0, b'a', b's', b'm', ..] => bail!(
            "{name} is a core module, not a component: build it with `mapwasm build`, or for the \
             target wasm32-wasip2"
        ),
        [b'P', b'K', ..] => {
            bail!("{name} is a jar, not a mapwasm job: port it, starting with `mapwasm new`")
        }
        _ => {
            bail!("{name} is not a mapwasm job, which is a .wasm file and comes before the inputs")
        }
    }
}
