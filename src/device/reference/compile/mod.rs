//! From a stage's typed tree to register code. Uniforms are constants here, and aggregates are lists of registers.

mod calls;
mod expression;
mod interface;
mod place;
mod sites;
mod statement;
mod texture;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::allocate;
use super::builder::{Builder, Cells, Content};
use super::code::{Listing, Register, Step};
use super::emulation::{Emulation, Site};
use super::probe::{Here, Probe};
use crate::compile::Stage;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::glsl::{Dialect, TEXEL_FUNCTION};
use crate::limits::MAX_ENGINE_STEPS;
use crate::passes::{self, Lazy};
use crate::tree::{Effects, ExprId, FunctionId, Module, Primitive, Scalar, Scalars, Type, VariableId};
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
    emulation: &'a Emulation,
    sites: Vec<Site>,
    homes: FxHashMap<VariableId, Home>,
    assigned: FxHashSet<VariableId>,
    inlined: FxHashSet<FunctionId>,
    subroutines: FxHashMap<FunctionId, Rc<Subroutine>>,
    frame: Frame,
    is_discarded: Option<Cells>,
}

/// The inputs of the code are the stage's variables and then each [`Extra`](super::inputs::Extra).
pub fn compile(
    stage: &Stage,
    mut probe: Option<&mut (dyn Probe + '_)>,
    emulation: &Emulation,
) -> Result<(Listing, Vec<Site>)> {
    let mut module = stage.module.clone();
    let entry = module.function_named(TEXEL_FUNCTION).filter(|_| stage.dialect.is_compute()).unwrap_or(stage.entry);
    probe.iter_mut().for_each(|probe| probe.prepare(&mut module));
    passes::normalize(
        &mut module,
        entry,
        if probe.is_some() || emulation.watched.is_some() { Lazy::All } else { Lazy::Costly },
    );
    passes::switches_to_conditions(&mut module, |_, _| true);

    let module = &module;
    let mut compiler = Compiler {
        stage,
        module,
        effects: Effects::of(module, entry),
        builder: Builder::default(),
        probe,
        emulation,
        sites: Vec::new(),
        homes: FxHashMap::default(),
        assigned: module.blocks_reached_from(entry).flat_map(|block| module.written_in(block)).collect(),
        inlined: calls::worth_inlining(stage, module, entry),
        subroutines: FxHashMap::default(),
        frame: Frame { function: entry, exit: None, break_depth: 0, continue_depth: 0, helper_call: None },
        is_discarded: None,
    };
    let mut ends = Listing::default();
    Builder::routine(&mut compiler, Compiler::builder, |compiler| ends = compiler.invocation(entry));
    if compiler.is_too_large() {
        let message =
            format!("the shader unfolds to more than the reference engine's limit of {MAX_ENGINE_STEPS} steps");
        return Err(Diagnostic::error(Code::DriverLimit, message).with_help("copy large arrays less often").into());
    }
    Ok((allocate::finish(compiler.builder, ends), compiler.sites))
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

    /// Computes one texel or vertex. Gives only the registers at the two ends of that.
    fn invocation(&mut self, entry: FunctionId) -> Listing {
        let (module, first) = (self.module, self.builder.reserve_lasting(2, Content::Fixed(0)).first);
        let (position, interpolated) = ([first, first + 1], self.reserve_interpolated());
        module
            .variables_reached_from(entry)
            .into_iter()
            .for_each(|variable| self.provide(variable, position, interpolated));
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

        let (is_discarded, interpolated) = (is_discarded.table.first, interpolated.registers().collect());
        let outputs = self.outputs(entry, returned, is_discarded);
        Listing { position, interpolated, is_discarded, outputs, ..Listing::default() }
    }

    /// A compute shader's function takes the first column of its invocation, the offset from there, and the row.
    fn entry_arguments(&mut self, [column, row]: [Register; 2]) -> Vec<Vec<Register>> {
        let Dialect::Compute(_, dispatch) = self.stage.dialect else { return Vec::new() };
        let last_offset = self.builder.number(dispatch.columns_each() as u32 - 1);
        let offset = self.builder.apply(Primitive::And(Scalar::Int), &[column, last_offset]);
        vec![vec![self.builder.apply(Primitive::Subtract(Scalar::Int), &[column, offset])], vec![offset], vec![row]]
    }
}
