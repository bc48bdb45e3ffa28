//! Compiles, links and instantiates a component.

use super::bindings::{Job, JobPre};
use super::conversions::{convert_all, convert_plan};
use super::link_error::{describe_link_error, list_imports};
use super::{imports::HostState, instance::ComponentInstance};
use crate::concurrency::TaskCancellation;
use crate::plan::{JobPlan, Parameter, TaskSpec};
use crate::runtime::traits::{RuntimeResources, TaskInstance, TaskRuntime};
use crate::runtime::{binary::JobBinary, side_files::SideFiles};
use crate::sandbox::{GuestState, Sandbox, compile_component, to_anyhow};
use crate::util::usage::UsageError;
use anyhow::{Context, Result, anyhow};
use std::sync::Arc;
use wasmtime::component::HasSelf;

pub struct ComponentRuntime {
    sandbox: Sandbox,
    linked: JobPre<GuestState<HostState>>,
    side_files: Arc<SideFiles>,
    /// For the instances that only plan the job.
    cancellation: TaskCancellation,
}

impl ComponentRuntime {
    pub fn load(
        JobBinary { name, bytes, .. }: &JobBinary,
        resources: RuntimeResources,
    ) -> Result<Self> {
        let RuntimeResources { limits, guest_memory, side_files, environment } = resources;
        let component = compile_component(bytes, limits, environment)
            .with_context(|| format!("cannot compile {name}"))?;
        let sandbox = Sandbox::new(component.engine(), limits, guest_memory, environment)?;
        let mut linker = sandbox.create_linker()?;
        Job::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state).map_err(to_anyhow)?;
        let linked = linker.instantiate_pre(&component).and_then(JobPre::new).map_err(|error| {
            anyhow!("{name} is not a mapwasm job: {}", describe_link_error(&component, &error))
        })?;
        let cancellation = TaskCancellation::new(environment.cancellation.clone());
        Ok(Self { sandbox, linked, side_files, cancellation })
    }

    fn instantiate(
        &self,
        seeds: [u64; 2],
        cancellation: &TaskCancellation,
    ) -> Result<ComponentInstance> {
        let host = HostState { side_files: self.side_files.clone(), context: None };
        let mut store = self.sandbox.create_store(host, seeds, cancellation);
        let exports = store.call(|store| self.linked.instantiate(store))?;
        Ok(ComponentInstance { store, exports })
    }
}

impl TaskRuntime for ComponentRuntime {
    fn list_parameters(&self) -> Result<Vec<Parameter>> {
        let ComponentInstance { mut store, exports } =
            self.instantiate([0; 2], &self.cancellation)?;
        store.call(|store| exports.call_parameters(store)).map(convert_all)
    }

    fn create_plan(&self, arguments: Vec<String>) -> Result<JobPlan> {
        let ComponentInstance { mut store, exports } =
            self.instantiate([0; 2], &self.cancellation)?;
        // The contract calls `parameters` first on the instance that plans the job.
        store.call(|store| exports.call_parameters(store))?;
        let plan = store.call(|store| exports.call_configure(store, &arguments))?;
        Ok(convert_plan(plan.map_err(UsageError)?, arguments))
    }

    fn start_task(
        &self,
        spec: &TaskSpec,
        cancellation: &TaskCancellation,
    ) -> Result<Box<dyn TaskInstance>> {
        let mut instance = self.instantiate([spec.random_seed, spec.hash_seed], cancellation)?;
        let ComponentInstance { store, exports } = &mut instance;
        let plan = store.call(|store| exports.call_configure(store, spec.arguments))?;
        plan.map_err(anyhow::Error::msg)?;
        store.call(|store| exports.call_start(store, &spec.into()))?;
        // Tables built during start-up have the same seed in every instance of a stateless task.
        store.state_mut().random.has_read_hash_seed = false;
        Ok(Box::new(instance))
    }

    fn list_imports(&self) -> Vec<String> {
        list_imports(self.linked.instance_pre().component())
    }

    fn dropped_print_bytes(&self) -> u64 {
        self.sandbox.dropped_print_bytes()
    }
}
