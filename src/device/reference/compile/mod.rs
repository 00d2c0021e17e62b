//! From a stage's typed tree to register code. Uniforms are constants here, and aggregates are lists of registers.

mod calls;
mod expression;
mod place;
mod statement;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::allocate;
use super::builder::{Builder, Cells, Content};
use super::code::{Listing, Register, Step};
use super::probe::{Here, Probe};
use crate::compile::{Binding, Stage};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::glsl::{Dialect, TEXEL_FUNCTION};
use crate::layout::Format;
use crate::limits::MAX_ENGINE_STEPS;
use crate::passes::{self, Lazy};
use crate::tree::{
    Constant, Effects, ExprId, FunctionId, Module, Predefined, Primitive, Scalar, Scalars, Storage, Type, VariableId,
};
use calls::Subroutine;

/// Where a variable is.
#[derive(Clone)]
enum Home {
    /// It is never assigned, so its registers are those of its value.
    Values(Rc<[Register]>),
    Cells(Cells),
    /// The buffer of this input.
    Buffer(usize),
}

/// What the jumps in the present function lead to, as depths of constructs.
#[derive(Clone, Copy)]
struct Frame {
    function: FunctionId,
    /// With its result, if the function has a `return` before its end.
    exit: Option<(usize, Cells)>,
    break_depth: usize,
    continue_depth: usize,
    helper_call: Option<ExprId>,
}

struct Compiler<'a, 'p> {
    stage: &'a Stage,
    module: &'a Module,
    effects: Effects,
    builder: Builder,
    probe: Option<&'a mut (dyn Probe + 'p)>,
    homes: FxHashMap<VariableId, Home>,
    assigned: FxHashSet<VariableId>,
    inlined: FxHashSet<FunctionId>,
    subroutines: FxHashMap<FunctionId, Rc<Subroutine>>,
    frame: Frame,
    is_discarded: Option<Cells>,
}

/// The inputs of the code are the stage's variables and then, for a compute shader, the buffer that they share.
pub fn compile(stage: &Stage, mut probe: Option<&mut (dyn Probe + '_)>) -> Result<Listing> {
    let mut module = stage.module.clone();
    let entry = module.function_named(TEXEL_FUNCTION).filter(|_| stage.dialect.is_compute()).unwrap_or(stage.entry);
    probe.iter_mut().for_each(|probe| probe.prepare(&mut module));
    passes::normalize(&mut module, entry, if probe.is_some() { Lazy::All } else { Lazy::Costly });
    passes::switches_to_conditions(&mut module, |_, _| true);

    let module = &module;
    let mut compiler = Compiler {
        stage,
        module,
        effects: Effects::of(module, entry),
        builder: Builder::default(),
        probe,
        homes: FxHashMap::default(),
        assigned: module.blocks_reached_from(entry).flat_map(|block| module.written_in(block)).collect(),
        inlined: calls::worth_inlining(stage, module, entry),
        subroutines: FxHashMap::default(),
        frame: Frame { function: entry, exit: None, break_depth: 0, continue_depth: 0, helper_call: None },
        is_discarded: None,
    };
    let position = compiler.builder.reserve_lasting(2, Content::Fixed(0)).first;
    let (position, mut outputs) = ([position, position + 1], Vec::new());
    Builder::routine(&mut compiler, Compiler::builder, |compiler| outputs = compiler.texel(entry, position));
    if compiler.is_too_large() {
        let message =
            format!("the shader unfolds to more than the reference engine's limit of {MAX_ENGINE_STEPS} steps");
        return Err(Diagnostic::error(Code::DriverLimit, message).with_help("copy large arrays less often").into());
    }
    Ok(allocate::finish(compiler.builder, position, outputs))
}

impl Compiler<'_, '_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }

    /// From then on no more code is written.
    fn is_too_large(&self) -> bool {
        self.builder.size() > MAX_ENGINE_STEPS
    }

    fn block(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Step> {
        Builder::block(self, Self::builder, false, write)
    }

    fn tell(&mut self, hook: impl FnOnce(&mut dyn Probe, Here<'_>)) {
        if let Some(probe) = &mut self.probe {
            hook(*probe, Here { builder: &mut self.builder, module: self.module, helper_call: self.frame.helper_call });
        }
    }

    fn numbers(&mut self, bits: &[u32]) -> Vec<Register> {
        bits.iter().map(|&bits| self.builder.number(bits)).collect()
    }

    fn zeros(&mut self, ty: &Type) -> Vec<Register> {
        vec![self.builder.number(0); ty.components()]
    }

    /// In registers that follow each other, so that it can be indexed as it is.
    fn table(&mut self, bits: &Constant) -> Home {
        Home::Values(self.builder.reserve(bits.iter().map(|&bits| Content::Constant(bits))).registers().collect())
    }

    /// Computes the texel at `position`, and gives its channels as they are stored.
    fn texel(&mut self, entry: FunctionId, position: [Register; 2]) -> Vec<Register> {
        let module = self.module;
        module.variables_reached_from(entry).into_iter().for_each(|variable| self.provide(variable, position));
        let no = self.builder.number(0);
        let is_discarded = *self.is_discarded.insert(self.builder.global(&[no]));
        let returned = self.zeros(&module[entry].returns);
        let returned = self.builder.global(&returned);
        self.tell(|probe, here| probe.started(here));

        // Discarded lanes wait at the end of this scope.
        let body = self.block(|this| {
            let arguments = this.entry_arguments(position);
            let result = this.inline(entry, &arguments, None);
            this.builder.overwrite(returned.table, &result);
        });
        self.builder.push(Step::Scope(body));
        self.tell(|probe, here| probe.finished(here, is_discarded.table.first));

        let colour = match module.colour_output(entry).and_then(|variable| self.homes.get(&variable)) {
            Some(&Home::Cells(cells)) => cells,
            _ => returned,
        };
        let mut channels = colour.table.registers().chain(std::iter::repeat(no));
        let format = Format::of(self.stage.output(), &self.stage.settings);
        let stored = (0..format.channels()).map(|_| {
            let value =
                self.builder.apply(Primitive::Select, &[is_discarded.table.first, no, channels.next().unwrap_or(no)]);
            let rounding = [Primitive::ToHalf, Primitive::FromHalf].into_iter().filter(|_| format.is_half());
            rounding.fold(value, |value, step| self.builder.apply(step, &[value]))
        });
        stored.collect()
    }

    /// A compute shader's function takes the first column of its invocation, the offset from there, and the row.
    fn entry_arguments(&mut self, [column, row]: [Register; 2]) -> Vec<Vec<Register>> {
        let Dialect::Compute(_, dispatch) = self.stage.dialect else { return Vec::new() };
        let last_offset = self.builder.number(dispatch.columns_each() as u32 - 1);
        let offset = self.builder.apply(Primitive::And(Scalar::Int), &[column, last_offset]);
        vec![vec![self.builder.apply(Primitive::Subtract(Scalar::Int), &[column, offset])], vec![offset], vec![row]]
    }

    /// Gives a variable its value, if that comes from outside the code.
    fn provide(&mut self, id: VariableId, position: [Register; 2]) {
        let variable = &self.module[id];
        let home = match (self.stage.binding_of(id), &variable.value) {
            (Some(Binding::Values(bits)), _) | (_, Some(bits)) => self.table(bits),
            (Some(&Binding::Input(input)), _) if matches!(variable.ty, Type::Sampler(_)) => {
                self.table(&[input as u32].into())
            }
            (Some(&Binding::Input(input)), _) => Home::Buffer(input),
            (Some(Binding::SharedInputs), _) => Home::Buffer(self.stage.step.reads.len()),
            (None, _) if variable.storage == Storage::Input => {
                let values = self.fragment_input(variable.predefined, position);
                let table = self.builder.reserve_lasting(values.len(), Content::Fixed(0));
                self.builder.overwrite(table, &values);
                Home::Values(table.registers().collect())
            }
            (None, _) => return,
        };
        self.homes.insert(id, home);
    }

    fn fragment_input(&mut self, predefined: Option<Predefined>, position: [Register; 2]) -> Vec<Register> {
        let (builder, output) = (&mut self.builder, self.stage.output());
        let [x, y] = position.map(|axis| {
            let corner = builder.apply(Primitive::Convert(Scalar::Int, Scalar::Float), &[axis]);
            builder.apply_with(Primitive::Add(Scalar::Float), corner, 0.5)
        });
        match predefined {
            Some(Predefined::FragCoord) => vec![x, y, builder.float(0.5), builder.float(1.0)],
            Some(Predefined::FrontFacing) => vec![builder.number(1)],
            Some(_) => vec![builder.number(0); 2],
            // A kernel's only varying is `resultUV`.
            None => [(x, output.width()), (y, output.height())]
                .map(|(centre, side)| builder.apply_with(Primitive::Divide(Scalar::Float), centre, side as f32))
                .into(),
        }
    }
}
