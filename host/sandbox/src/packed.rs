//! A program whose steps are copied into a module whole. wasmtime would look its memory up again for each field.

use std::mem::MaybeUninit;

use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LowerContext};
use wasmtime::component::{ComponentType, Lower};

use crate::wit::stage as wire;

/// Stands for a [`wire::Program`].
#[derive(ComponentType, Lower)]
#[component(record)]
pub(crate) struct Program {
    slots: u32,
    steps: Vec<Step>,
    arguments: Vec<u32>,
    constants: Vec<wire::Port>,
    inputs: Vec<wire::Port>,
    output: Option<wire::Port>,
    #[component(name = "output-schema")]
    output_schema: Vec<u8>,
}

impl From<wire::Program> for Program {
    fn from(program: wire::Program) -> Self {
        let wire::Program { slots, steps, arguments, constants, inputs, output, output_schema } = program;
        let step = |wire::Step { action, function, parameter, arguments, result }| {
            Step([action as u32, function, parameter, arguments, result].map(u32::to_le_bytes))
        };
        Self {
            slots,
            steps: steps.into_iter().map(step).collect(),
            arguments,
            constants,
            inputs,
            output,
            output_schema,
        }
    }
}

/// A [`wire::Step`] as it lies in a module's memory.
pub(crate) struct Step([[u8; 4]; 5]);

// SAFETY: it claims the type of a `wire::Step`, whose size it has.
unsafe impl ComponentType for Step {
    type Lower = <wire::Step as ComponentType>::Lower;
    const ABI: CanonicalAbiInfo = wire::Step::ABI;

    fn typecheck(ty: &InterfaceType, types: &InstanceType<'_>) -> wasmtime::Result<()> {
        const { assert!(size_of::<Self>() == Self::SIZE32) };
        wire::Step::typecheck(ty, types)
    }
}

// SAFETY: it writes only through the context's checked slices.
unsafe impl Lower for Step {
    fn linear_lower_to_flat<T>(
        &self,
        _: &mut LowerContext<'_, T>,
        _: InterfaceType,
        _: &mut MaybeUninit<Self::Lower>,
    ) -> wasmtime::Result<()> {
        unreachable!("a step is always in a list")
    }

    fn linear_lower_to_memory<T>(
        &self,
        context: &mut LowerContext<'_, T>,
        _: InterfaceType,
        offset: usize,
    ) -> wasmtime::Result<()> {
        context.get::<{ size_of::<Step>() }>(offset).copy_from_slice(self.0.as_flattened());
        Ok(())
    }
}
