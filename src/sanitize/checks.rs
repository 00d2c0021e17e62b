//! Finds the places in a kernel that can go wrong, and puts a test at each.

use std::ops::Range;

use super::domains::Domain;
use super::probe::{Instrumenter, argument, log};
use crate::compile::Stage;
use crate::diagnostic::wording::join;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::glsl::FIELDS;
use crate::syntax::{Callee, Expr, ExprKind, Function, Scalar, Type, replace_words};

/// Sites are numbered from 1, in the order of this list.
pub struct Site {
    pub check: Check,
    pub tokens: Range<usize>,
    /// The types of the values that a fault logs.
    pub logged: Vec<Scalar>,
    /// The one lane of a packed output that it stands for.
    pub lane: Option<usize>,
}

#[derive(Clone)]
pub enum Check {
    /// It logs a coordinate for each axis of the variable at this position.
    Read(usize),
    Index {
        base: Range<usize>,
        ty: Type,
    },
    Domain {
        /// A function, a type or an operator.
        name: String,
        undefined_for: &'static str,
    },
    Division,
    Unwritten,
}

pub struct Checks {
    pub sites: Vec<Site>,
    /// Warnings of what could not be checked.
    pub gaps: Vec<Diagnostic>,
}

impl Checks {
    /// The checks of a stage, and the shader that makes them.
    pub fn instrument(stage: &Stage) -> Result<(Self, String)> {
        let mut instrumenter = Instrumenter::new(stage)?;
        let code = &mut instrumenter;
        let mut checks = Self { sites: Vec::new(), gaps: Vec::new() };
        for (function, expressions) in code.user_code() {
            for expr in expressions.into_iter().filter(|expr| !expr.is_constant) {
                if let Err(what) = checks.visit(code, Some(function), expr) {
                    checks.leave_out(code, expr, what);
                }
            }
        }
        for global in code.analysis.user_globals() {
            global.declaration.walk(&mut |expr| {
                if let Some(Err(what)) = (!expr.is_constant).then(|| checks.visit(code, None, expr)) {
                    checks.leave_out(code, expr, what);
                }
            });
        }
        let main = code.analysis.user_main();
        checks.add(Check::Unwritten, main.map_or(0..0, |main| main.name_token..main.name_token + 1), Vec::new(), None);
        instrumenter.finish(checks.sites.len()).map(|text| (checks, text))
    }

    fn leave_out(&mut self, code: &Instrumenter<'_>, expr: &Expr, why: &str) {
        let message = format!("`{}` was not checked: {why}", code.analysis.quote(expr.tokens.clone()));
        self.gaps.push(Diagnostic::warning(Code::NotChecked, message).at(code.analysis.span(expr.tokens.clone())));
    }

    fn add(&mut self, check: Check, tokens: Range<usize>, logged: Vec<Scalar>, lane: Option<usize>) -> usize {
        self.sites.push(Site { check, tokens, logged, lane });
        self.sites.len()
    }

    /// A statement that faults at a new site if `condition` holds, and logs `values` there.
    fn test(
        &mut self,
        check: Check,
        expr: &Expr,
        condition: &str,
        values: &[(String, Scalar)],
        lane: Option<usize>,
    ) -> String {
        let site = self.add(check, expr.tokens.clone(), values.iter().map(|(_, scalar)| *scalar).collect(), lane);
        format!(
            "if (({condition}) && glc_fault({site})) {{ {}",
            join(values.iter().map(|(value, scalar)| log(value, *scalar)), " ")
        )
    }

    /// Fails, with the reason, where a check is due but cannot be made.
    fn visit(
        &mut self,
        code: &mut Instrumenter<'_>,
        within: Option<&Function>,
        expr: &Expr,
    ) -> Result<(), &'static str> {
        let within = within.ok_or("it is in a global's initialiser");
        if let Some((position, is_at_output)) = code.read_by(expr) {
            return self.read(code, within?, expr, position, is_at_output);
        }
        if let Some((name, domain)) = Domain::of(expr) {
            self.domain(code, within?, expr, name, domain)?;
        }
        match (&expr.kind, expr.operands.as_slice()) {
            (ExprKind::Variable(..), _) if expr.ty.is_sampler() => {
                return Err("a texture that is sampled directly has no coordinates to hold to a shape");
            }
            (ExprKind::Index, [base, index]) if !index.is_constant => {
                let (length, value) = (base.ty.length().ok_or("its length is unclear")?, argument(0));
                let check = Check::Index { base: base.tokens.clone(), ty: base.ty.clone() };
                let (within, logged) = (within?, [(value.clone(), known(index)?)]);
                let test =
                    self.test(check, expr, &format!("int({value}) < 0 || int({value}) >= {length}"), &logged, None);
                code.observe(within, index, &format!("{test} }}"));
            }
            (ExprKind::Binary(name) | ExprKind::Assign(name) | ExprKind::Call(name, _), [_, divisor, ..])
                if matches!(name.as_str(), "/" | "%" | "/=" | "%=" | "imod" | "idiv") =>
            {
                let is_safe = divisor.value.is_some_and(|value| value != 0.0);
                if !is_safe && known(divisor)? != Scalar::Float {
                    let (within, size) = (within?, divisor.ty.components().unwrap_or(1));
                    let condition =
                        join((0..size).map(|lane| format!("int({}) == 0", component(0, &divisor.ty, lane))), " || ");
                    let test = self.test(Check::Division, expr, &condition, &[], None);
                    code.observe(within, divisor, &format!("{test} }}"));
                }
            }
            (ExprKind::Call(name, Callee::Other), [_, _, weight])
                if name == "mix" && weight.ty.scalar() == Some(Scalar::Float) =>
            {
                within
                    .into_iter()
                    .filter(|_| expr.ty != Type::Unknown)
                    .for_each(|within| code.redirect(within, expr, &exact_mix(expr)));
            }
            _ => {}
        }
        Ok(())
    }

    fn domain(
        &mut self,
        code: &mut Instrumenter<'_>,
        within: &Function,
        expr: &Expr,
        name: &str,
        Domain { arity, scalar, condition, undefined_for, .. }: &Domain,
    ) -> Result<(), &'static str> {
        let scalars = expr.operands.iter().map(known).collect::<Result<Vec<_>, _>>()?;
        let operands = || expr.operands.iter().enumerate();
        let converted = operands().flat_map(|(at, operand)| {
            let parts = code.tree.scalars_of(&operand.ty, 32).unwrap_or_default();
            parts.into_iter().map(move |(path, scalar)| (argument(at) + &path, scalar))
        });
        let mut converted = Vec::from_iter(converted).into_iter();
        let is_block = code.stage.output().packed && expr.ty.components() == Some(4);
        let mut tests = String::new();
        for lane in 0..expr.ty.components().unwrap_or(1) {
            let values: Vec<_> = match arity {
                Some(_) => operands().map(|(at, operand)| (component(at, &operand.ty, lane), scalars[at])).collect(),
                None => converted.next().filter(|(_, own)| Some(*own) == *scalar).into_iter().collect(),
            };
            if values.is_empty() {
                continue;
            }
            let condition = replace_words(condition, |word| Some(&values["abc".find(word)?].0));
            let check = Check::Domain { name: name.to_owned(), undefined_for };
            tests += &self.test(check, expr, &condition, &values, is_block.then_some(lane));
            tests += " } ";
        }
        let arguments = (0..expr.operands.len()).map(argument);
        let result = match expr.kind {
            ExprKind::Call(..) => format!("{name}({})", join(arguments, ", ")),
            _ => join(arguments, name),
        };
        code.redirect(within, expr, &format!("{tests}return {result};"));
        Ok(())
    }

    fn read(
        &mut self,
        code: &mut Instrumenter<'_>,
        within: &Function,
        call: &Expr,
        position: usize,
        is_at_output: bool,
    ) -> Result<(), &'static str> {
        let ExprKind::Call(getter, _) = &call.kind else { return Ok(()) };
        let (layout, output) = (&code.stage.step.assembly.inputs[position], &code.stage.output().shape);
        let mut coords = vec!["0".to_owned(); layout.shape.rank()];
        // A packed read takes a whole block, and an unpacked one ignores an axis of size 1.
        let limit = |axis: usize| {
            if layout.halves_axis(axis) { layout.shape[axis].next_multiple_of(2) } else { layout.shape[axis] }
        };
        let mut checked = Vec::new();
        if is_at_output {
            for (axis, out_axis) in (0..layout.shape.rank())
                .zip(output.rank() - layout.shape.rank()..)
                .filter(|(axis, _)| layout.shape[*axis] != 1)
            {
                coords[axis] = if output.rank() == 1 {
                    "getOutputCoords()".to_owned()
                } else {
                    format!("getOutputCoords().{}", FIELDS[out_axis])
                };
                checked.extend((limit(axis) < output[out_axis]).then_some(axis));
            }
            if !checked.is_empty() && !code.analysis.has_token(&["getOutputCoords"]) {
                return Err("its shape does not broadcast to the output's");
            }
        } else {
            for (at, axis) in code.axes_of(call, position).into_iter().enumerate() {
                coords[axis] = argument(at);
                checked.extend((layout.packed || layout.shape[axis] != 1).then_some(axis));
            }
        }
        if checked.is_empty() {
            return Ok(());
        }
        let condition =
            join(checked.iter().map(|&axis| format!("{0} < 0 || {0} >= {1}", coords[axis], limit(axis))), " || ");
        let values: Vec<_> = coords.into_iter().map(|coord| (coord, Scalar::Int)).collect();
        let test = self.test(Check::Read(position), call, &condition, &values, None);
        let (ty, arguments) = (&call.ty, join((0..call.operands.len()).map(argument), ", "));
        let poison = format!("if (glc_mode == 0) glc_v = {ty}(glc_poison);");
        code.redirect(within, call, &format!("{ty} glc_v = {getter}({arguments}); {test} {poison} }} return glc_v;"));
        Ok(())
    }
}

fn known(expr: &Expr) -> Result<Scalar, &'static str> {
    expr.ty.scalar().ok_or("its type is unclear")
}

/// Drivers compute `x + (y - x) * a`, in which a poisoned `x` would swamp `y` although its weight is 0.
fn exact_mix(call: &Expr) -> String {
    let lane = |lane: usize| {
        let [x, y, a] = [0, 1, 2].map(|at| component(at, &call.operands[at].ty, lane));
        format!("{a} == 1.0 ? {y} + 0.0 * {x} : mix({x}, {y}, {a})")
    };
    format!("return {}({});", call.ty, join((0..call.ty.components().unwrap_or(1)).map(lane), ", "))
}

/// One lane of an argument. A scalar serves every lane.
fn component(position: usize, ty: &Type, lane: usize) -> String {
    if ty.components() == Some(1) { argument(position) } else { format!("{}[{lane}]", argument(position)) }
}
