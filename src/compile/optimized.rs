//! The form in which a compute shader goes to a device. The reference engine runs the plain one, and so checks this.

use super::{Binding, Stage};
use crate::glsl::{Dialect, TEXEL_FUNCTION};
use crate::optimize::{Kernel, Obstacle, Optimized};
use crate::target::{Optimization, Processor, Schedule};
use crate::tree::{FunctionId, Module};

/// In statements over all texels. Less takes a GPU no longer than starting it does.
const LEAST_WORK: f64 = 4e6;

impl Stage {
    fn kernel(&self) -> Result<Kernel, Obstacle> {
        let (Dialect::Compute(_, dispatch), assembly) = (self.dialect, &self.step.assembly) else {
            return Err("it is no compute shader");
        };
        if assembly.kernel.shape_uniforms {
            return Err("its shapes are uniforms");
        }
        let texel =
            self.module.function_named(TEXEL_FUNCTION).filter(|_| self.is_drawn()).ok_or("its output is empty")?;
        let floats = self.bindings.iter().filter_map(|(buffer, binding)| match *binding {
            Binding::Input(position) => Some((*buffer, assembly.inputs[position].slots())),
            _ => None,
        });
        let output = (assembly.output.grid(), assembly.output.width());
        Ok(Kernel::new(
            self.module.clone(),
            texel,
            [dispatch.rows_each, dispatch.columns_each()],
            output,
            floats.collect(),
        ))
    }

    pub fn optimized(&self, processor: Processor) -> Result<&Optimized, Obstacle> {
        let optimize = || match self.settings.optimization.as_ref().or(self.step.assembly.kernel.optimization.as_ref())
        {
            Some(Optimization::Off) => Err("the plain shader was asked for"),
            Some(Optimization::With(schedule)) => self.kernel()?.follow(schedule),
            _ if self.output().texels() as f64 * self.module.cost(self.entry) < LEAST_WORK => {
                Err("there is too little work to gain from it")
            }
            _ => self.kernel()?.optimize(processor),
        };
        self.optimized[processor as usize].get_or_init(optimize).as_ref().map_err(|obstacle| *obstacle)
    }

    pub fn candidates(&self) -> Result<Vec<Schedule>, Obstacle> {
        self.kernel()?.candidates()
    }

    pub fn for_device(&self, processor: Processor) -> (&Module, FunctionId) {
        self.optimized(processor).map_or((&self.module, self.entry), |optimized| (&optimized.module, optimized.entry))
    }

    /// The workgroups along each axis, for the compute engine.
    pub fn groups(&self, processor: Processor) -> [usize; 2] {
        let Dialect::Compute(_, dispatch) = self.dialect else { return [0, 0] };
        self.optimized(processor).map_or_else(
            |_| dispatch.groups(self.output().width(), self.output().height()),
            |optimized| optimized.groups,
        )
    }
}
