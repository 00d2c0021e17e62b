//! The probe that puts a test at each place where a kernel can go wrong.

use rustc_hash::FxHashMap;

use crate::compile::Stage;
use crate::device::reference::{Access, Builder, Cells, Here, Probe, Register, Step};
use crate::tree::Primitive::{Add, And, Less, LessEqual, Max, Not, Or, Select, ShiftRight};
use crate::tree::Scalar::{Bool, Int, Uint};
use crate::tree::{
    Builtin, Direction, Domain, ExprId, ExprKind, FunctionId, Lookup, Module, Operand, Operation, Scalar, Scalars,
    Storage, Tokens, Type, VariableId, undefined_parts,
};

/// The helpers that stand for an operation, so that what is undefined in them is the caller's fault.
const ARITHMETIC_HELPERS: [&str; 4] = ["imod", "idiv", "round", "glc_round"];

pub struct Site {
    pub check: Check,
    pub tokens: Tokens,
    /// The types of the values that a report has.
    pub reported: Vec<Scalar>,
    /// The one lane of a packed output that it stands for.
    pub lane: Option<usize>,
}

pub enum Check {
    /// It reports a coordinate for each axis of the variable at this position.
    Read(usize),
    /// It reports the column, the row and the level that `texelFetch` is given, for the variable at this position.
    Fetch(usize),
    Index {
        base: Tokens,
        ty: Type,
    },
    /// With the name of the function, type or operator.
    Domain(String, Domain),
    UnwrittenOutput,
    UnwrittenParameter(String),
    Derivative(String),
}

pub struct Checks<'a> {
    stage: &'a Stage,
    pub sites: Vec<Site>,
    /// What the getter at this place is to give where it reads out of range.
    poison: Option<(Tokens, f32)>,
    is_written: Option<Cells>,
    /// For each component of an `out` parameter, whether it has been written.
    parameters: FxHashMap<VariableId, Cells>,
}

impl<'a> Checks<'a> {
    pub fn new(stage: &'a Stage, poison: Option<(Tokens, f32)>) -> Self {
        Self { stage, sites: Vec::new(), poison, is_written: None, parameters: FxHashMap::default() }
    }

    /// The user's tokens that answer for `expr`.
    fn place(&self, here: &Here<'_>, expr: ExprId) -> Option<Tokens> {
        Some(here.module[here.helper_call.unwrap_or(expr)].tokens.clone())
            .filter(|tokens| self.stage.analysis.wrote(tokens))
    }

    fn test(&mut self, builder: &mut Builder, site: Site, fails: Register, values: Vec<Register>) {
        builder.report(self.sites.len(), fails, values);
        self.sites.push(site);
    }
}

impl Site {
    fn new(check: Check, tokens: Tokens) -> Self {
        Self { check, tokens, reported: Vec::new(), lane: None }
    }
}

fn is_outside(builder: &mut Builder, index: Register, length: usize) -> Register {
    let length = builder.number(length as u32);
    builder.apply(LessEqual(Uint), &[length, index])
}

fn callee(module: &Module, call: ExprId) -> &str {
    if let ExprKind::Call(function) = module[call].kind { &module[function].name } else { "" }
}

impl Probe for Checks<'_> {
    fn prepare(&mut self, module: &mut Module) {
        super::keep_padding(module);
    }

    fn started(&mut self, Here { builder, .. }: Here<'_>) {
        let no = builder.number(0);
        self.is_written = Some(builder.global(&[no]));
    }

    fn applying(&mut self, here: Here<'_>, expr: ExprId, operation: Operation, values: &[Vec<Register>]) {
        let helper = here.helper_call.map(|call| callee(here.module, call));
        let Some(tokens) =
            self.place(&here, expr).filter(|_| helper.is_none_or(|name| ARITHMETIC_HELPERS.contains(&name)))
        else {
            return;
        };
        let (node, Here { builder, module, .. }) = (&here.module[expr], here);
        let name = match (helper, operation) {
            (Some(helper), _) => helper.trim_start_matches("glc_").to_owned(),
            (_, Operation::Builtin(builtin)) => builtin.name(),
            (_, Operation::Binary(op)) => {
                format!("{}{}", op.symbol(), if matches!(node.kind, ExprKind::Assign(_)) { "=" } else { "" })
            }
            _ => node.ty.to_string(),
        };
        if matches!(operation, Operation::Builtin(builtin) if builtin.is_derivative()) {
            let is_active = builder.written_by(|to| Step::Activity { to });
            let is_whole = builder
                .corners(is_active)
                .into_iter()
                .fold(is_active, |all, one| builder.apply(And(Bool), &[all, one]));
            let has_diverged = builder.apply(Not(Bool), &[is_whole]);
            return self.test(builder, Site::new(Check::Derivative(name), tokens), has_diverged, Vec::new());
        }
        if let Operation::Builtin(Builtin::Lookup(lookup @ Lookup { is_fetch: true, .. })) = operation {
            let Some(position) = builder.bits(values[0][0]).map(|position| position as usize) else { return };
            let (layout, level) = (&self.stage.step.assembly.inputs[position], values[2][0]);
            let levels = if self.stage.sampling(position).mipmaps { layout.mipmaps().count() } else { 1 };
            let (mut fails, one) = (is_outside(builder, level, levels), builder.number(1));
            let texel = [layout.width(), layout.height()].into_iter().enumerate().map(|(axis, side)| {
                let offset = lookup.offset().map_or(builder.number(0), |at| values[at][axis]);
                let (along, side) = (builder.apply(Add(Int), &[values[1][axis], offset]), builder.number(side as u32));
                let side = builder.apply(ShiftRight(Uint), &[side, level]);
                let side = builder.apply(Max(Uint), &[side, one]);
                let is_past = builder.apply(LessEqual(Uint), &[side, along]);
                fails = builder.apply(Or(Bool), &[fails, is_past]);
                along
            });
            let reported = texel.chain([level]).collect();
            return self.test(
                builder,
                Site { reported: vec![Int; 3], ..Site::new(Check::Fetch(position), tokens) },
                fails,
                reported,
            );
        }
        let operands = node
            .operands
            .iter()
            .zip(values)
            .map(|(&operand, components)| Operand { ty: &module[operand].ty, components });
        let is_block = self.stage.output().packed && node.ty.components() == 4;
        for part in undefined_parts(builder, operation, &Vec::from_iter(operands), &node.ty) {
            let (reported, values) = part.operands.into_iter().unzip();
            let site = Site {
                check: Check::Domain(name.clone(), part.domain),
                tokens: tokens.clone(),
                reported,
                lane: is_block.then_some(part.lane),
            };
            self.test(builder, site, part.is_undefined, values);
        }
    }

    fn indexing(&mut self, here: Here<'_>, expr: ExprId, index: Register) {
        let Some(tokens) = self.place(&here, expr).filter(|_| here.helper_call.is_none()) else { return };
        let [base, given] = [0, 1].map(|at| &here.module[here.module[expr].operands[at]]);
        let check = Check::Index { base: base.tokens.clone(), ty: base.ty.clone() };
        let fails = is_outside(here.builder, index, base.ty.parts());
        self.test(here.builder, Site { reported: given.ty.scalars(), ..Site::new(check, tokens) }, fails, vec![index]);
    }

    fn entered(&mut self, Here { builder, module, .. }: Here<'_>, function: FunctionId) {
        for &parameter in &module[function].parameters {
            if module[parameter].storage == Storage::Parameter(Direction::Out) {
                let none = vec![builder.number(0); module[parameter].ty.components()];
                self.parameters.insert(parameter, builder.local(&none));
            }
        }
    }

    fn called(&mut self, here: Here<'_>, call: ExprId, arguments: &[Vec<Register>], result: &mut [Register]) {
        let Some((tokens, read)) = self.place(&here, call).zip(self.stage.read_by(here.module, call)) else { return };
        let (builder, layout) = (here.builder, &self.stage.step.assembly.inputs[read.position]);
        // `getXAtOutCoords` is checked in the getter that it calls.
        let Some(axes) = read.axes else { return };
        let mut fails = builder.number(0);
        let mut coords = vec![fails; layout.shape.rank()];
        for (axis, coord) in axes.into_iter().zip(arguments) {
            coords[axis] = coord[0];
            // A packed read takes a whole block, and an unpacked one ignores an axis of size 1.
            if layout.packed || layout.shape[axis] != 1 {
                let length = layout.shape[axis].next_multiple_of(if layout.halves_axis(axis) { 2 } else { 1 });
                let is_past = is_outside(builder, coord[0], length);
                fails = builder.apply(Or(Bool), &[fails, is_past]);
            }
        }
        if let Some(&(_, poison)) = self.poison.as_ref().filter(|(place, _)| *place == tokens) {
            let poison = builder.float(poison);
            result.iter_mut().for_each(|value| *value = builder.apply(Select, &[fails, poison, *value]));
        }
        self.test(
            builder,
            Site { reported: vec![Int; coords.len()], ..Site::new(Check::Read(read.position), tokens) },
            fails,
            coords,
        );
    }

    fn reading(&mut self, here: Here<'_>, expr: ExprId, Access { variable, components }: Access<'_>) {
        let Some((tokens, flags)) =
            self.place(&here, expr).zip(self.parameters.get(&variable).map(|flags| flags.table))
        else {
            return;
        };
        let (builder, all) = (here.builder, Vec::from_iter(0..flags.length as usize));
        // Where the index is not known, any part may be the one that was written.
        let join = if components.is_some() { And(Bool) } else { Or(Bool) };
        let parts = components.unwrap_or(&all).iter().map(|&component| flags.first + component as u32);
        let Some(is_written) = parts.reduce(|a, b| builder.apply(join, &[a, b])) else { return };
        let fails = builder.apply(Not(Bool), &[is_written]);
        self.test(
            builder,
            Site::new(Check::UnwrittenParameter(here.module[variable].name.clone()), tokens),
            fails,
            Vec::new(),
        );
    }

    fn assigned(
        &mut self,
        here: Here<'_>,
        assignment: ExprId,
        Access { variable, components }: Access<'_>,
        _: &[Register],
    ) {
        let is_users = self.place(&here, assignment).is_some();
        let output = self
            .is_written
            .filter(|_| is_users && self.stage.is_output(&here.module[variable]))
            .map(|flag| (flag, Some(&[0][..])));
        let Some((flags, components)) = output.or(self.parameters.get(&variable).map(|&flags| (flags, components)))
        else {
            return;
        };
        let (yes, all) = (here.builder.number(1), Vec::from_iter(0..flags.table.length as usize));
        components.unwrap_or(&all).iter().for_each(|&component| here.builder.store(flags, component, yes));
    }

    fn finished(&mut self, Here { builder, .. }: Here<'_>, is_discarded: Register) {
        let Some((is_written, main)) = self.is_written.zip(self.stage.user_main()) else { return };
        let is_unwritten = builder.apply(Not(Bool), &[is_written.table.first]);
        // A shader may mean to leave a pixel as it is.
        let fails = match self.stage.drawing() {
            Some(drawing) if drawing.call.is_some() => return,
            Some(_) => builder.apply(Less(Uint), &[is_discarded, is_unwritten]),
            None => builder.apply(Or(Bool), &[is_unwritten, is_discarded]),
        };
        self.test(
            builder,
            Site::new(Check::UnwrittenOutput, main.tokens.start..main.tokens.start + 1),
            fails,
            Vec::new(),
        );
    }
}
