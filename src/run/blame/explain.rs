//! Words what a blame has found: the numbers at the site, what they do to the result, and the fix.

use crate::compare::Comparison;
use crate::compile::{Compiled, Stage, number_of};
use crate::device::reference::{LARGEST_HALF, Site, SiteKind};
use crate::diagnostic::wording::{count, join, quoted_list};
use crate::diagnostic::{Code, Diagnostic};
use crate::io::picture::Picture;
use crate::target::ArithmeticPart;
use crate::tensor::{Number, Tensor, bracketed};
use crate::tree::{Builtin, Expr, ExprKind, Operation, Precision, Scalar, Tokens, Type};

pub const MOST_SHOWN: usize = 6;

pub struct Finding<'a> {
    /// The first is the one to explain.
    pub culprits: &'a [Site],
    /// The part of the arithmetic that does the harm by itself, if one does.
    pub cause: Option<ArithmeticPart>,
    /// The site's operands, its exact result and the device's.
    pub numbers: &'a [u32],
    pub exact: &'a Tensor,
}

pub fn stage_of<'a>(compiled: &'a Compiled, site: &Site) -> &'a Stage {
    let stage = compiled.stages.iter().find(|stage| stage.step.pass == Some(site.pass)).expect("a site is in a pass");
    stage.vertex.as_deref().filter(|_| site.is_vertex).unwrap_or(stage)
}

/// The outermost expression with exactly these tokens.
fn expr_at<'a>(stage: &'a Stage, tokens: &Tokens) -> Option<&'a Expr> {
    stage.module.expressions.values().rfind(|expr| expr.tokens == *tokens)
}

pub fn result_type(stage: &Stage, site: &Site) -> Type {
    expr_at(stage, &site.tokens).map_or(Type::FLOAT, |expr| expr.ty.clone())
}

fn value(scalar: Scalar, bits: u32) -> f64 {
    match number_of(scalar, bits) {
        Number::Float(float) => float.into(),
        Number::Int(int) => int as f64,
    }
}

/// The largest difference between the two results at the end of `numbers`, as a share of the exact one.
pub fn gap(numbers: &[u32], scalars: &[Scalar]) -> f64 {
    let (exact, own) =
        numbers[numbers.len().saturating_sub(2 * scalars.len())..].split_at(scalars.len().min(numbers.len()));
    let gaps = scalars.iter().zip(exact.iter().zip(own)).filter(|(_, (exact, own))| exact != own).map(
        |(&scalar, (&exact, &own))| {
            let gap = (value(scalar, own) / value(scalar, exact) - 1.0).abs();
            if gap.is_nan() { f64::INFINITY } else { gap }
        },
    );
    gaps.fold(0.0, f64::max)
}

fn spelt(ty: &Type, bits: &[u32]) -> String {
    const MOST_NUMBERS: usize = 16;
    let numbers = ty.scalars().into_iter().zip(bits).take(MOST_NUMBERS).map(|(scalar, &bits)| number_of(scalar, bits));
    if ty.is_scalar() { join(numbers, "") } else { format!("{ty}({})", join(numbers, ", ")) }
}

impl Finding<'_> {
    pub fn explain(&self, compiled: &Compiled, comparison: Option<&Comparison<'_>>) -> Diagnostic {
        let (site, profile) = (&self.culprits[0], &compiled.settings.profile.name);
        let (stage, ty) = (stage_of(compiled, site), result_type(stage_of(compiled, site), site));
        let (analysis, expr) = (&stage.analysis, expr_at(stage, &site.tokens));
        let (operands, results) = self.numbers.split_at(self.numbers.len().saturating_sub(2 * ty.components()));
        let (exact, own) = results.split_at(results.len() / 2);
        let code = analysis.quote(site.tokens.clone());
        let message = match &site.kind {
            _ if results.is_empty() => format!("`{code}` gives another value under the profile `{profile}`"),
            SiteKind::Store(target) if !target.is_empty() => {
                let target = analysis.quote(target.clone());
                format!(
                    "`{target}` gets {} under the profile `{profile}`, in place of {}",
                    spelt(&ty, own),
                    spelt(&ty, exact)
                )
            }
            _ => format!(
                "`{code}` is {} under the profile `{profile}`, in place of {}",
                spelt(&ty, own),
                spelt(&ty, exact)
            ),
        };
        let mut diagnostic = Diagnostic::error(Code::DeviceArithmetic, message).at(analysis.span(site.tokens.clone()));
        if let Some(label) = expr.and_then(|expr| operand_values(stage, expr, operands)) {
            diagnostic = diagnostic.with_label(label);
        }
        for other in &self.culprits[1..self.culprits.len().min(MOST_SHOWN)] {
            let span = stage_of(compiled, other).analysis.span(other.tokens.clone());
            diagnostic = diagnostic.with_related(span, "together with this");
        }
        let others = self.culprits.len().saturating_sub(MOST_SHOWN);
        let others =
            (others > 0).then(|| format!("small errors add up: {} take part too", count(others, "other operation")));
        let diagnostic =
            diagnostic.with_help(self.effect(comparison)).with_helps(comparison.and_then(region)).with_helps(others);
        self.with_fix(diagnostic, compiled)
    }

    fn effect(&self, comparison: Option<&Comparison<'_>>) -> String {
        let Some((comparison, (_, index))) = comparison.and_then(|comparison| Some((comparison, comparison.worst?)))
        else {
            return "so a loop does not end, which does with exact arithmetic".to_owned();
        };
        let (output, total) =
            (bracketed(self.exact.dims().coords_of(index)), count(self.exact.dims().elements(), "value"));
        let (own, exact) = (comparison.result.number(index), self.exact.number(index));
        let verb = if comparison.wrong == 1 { "fails" } else { "fail" };
        format!("so output {output} is {own}, in place of {exact}; {} of {total} {verb}", comparison.wrong)
    }

    fn with_fix(&self, diagnostic: Diagnostic, compiled: &Compiled) -> Diagnostic {
        let (site, stage) = (&self.culprits[0], stage_of(compiled, &self.culprits[0]));
        let builtin = |site: &Site| match expr_at(stage_of(compiled, site), &site.tokens)?.kind {
            ExprKind::Apply(Operation::Builtin(builtin)) => Some(builtin),
            _ => None,
        };
        let mut narrow = Vec::new();
        self.culprits.iter().take(MOST_SHOWN).filter(|it| std::ptr::eq(stage_of(compiled, it), stage)).for_each(
            |site| {
                add_narrow_declarations(stage, site, &mut narrow);
            },
        );
        let is_narrow = |site: &Site| {
            let precision = expr_at(stage_of(compiled, site), &site.tokens).and_then(|expr| expr.precision);
            matches!(site.kind, SiteKind::Store(_)) || precision.is_some_and(|precision| precision < Precision::High)
        };
        let needs_highp = match self.cause {
            Some(ArithmeticPart::HalfFloats | ArithmeticPart::ShortInts) => true,
            Some(_) => false,
            None => self.culprits.iter().any(is_narrow),
        };
        let help = match (self.cause, self.culprits.iter().find_map(builtin)) {
            _ if needs_highp => return with_highp(diagnostic, stage, site, &narrow),
            (Some(ArithmeticPart::FlushToZero), _) => {
                "a float below 1.2e-38 may become 0: scale the values up, or allow for 0"
            }
            (Some(ArithmeticPart::Division), _) => {
                "a quotient may be just off, even where it is whole: for whole numbers, add 0.5 to the dividend before \
                 `floor`, `mod` or `int`, subtract it before `ceil`, or divide as `int`s, which is also the cure for \
                 `round` or a hash"
            }
            (_, Some(Builtin::Tanh | Builtin::Sinh | Builtin::Cosh)) => {
                "it is made of `exp`, which overflows: clamp the argument first, as in `tanh(clamp(x, -10.0, 10.0))`"
            }
            (_, Some(Builtin::Sin | Builtin::Cos | Builtin::Tan)) => {
                "its error grows with the argument, and differs between devices: keep that small, and hash with integers"
            }
            (_, Some(Builtin::Pow)) => {
                "it is `exp2(y * log2(x))`, which is inexact and needs x above 0: multiply for whole powers, or round the result"
            }
            _ => "the result depends on the last bits of this: round it, or widen the tolerance for this profile",
        };
        diagnostic.with_help(help)
    }
}

/// "where `a` is 3 and `b` is 4", but for the operands that are literals.
fn operand_values(stage: &Stage, expr: &Expr, mut bits: &[u32]) -> Option<String> {
    let mut parts = Vec::new();
    for operand in expr.operands.iter().map(|&operand| &stage.module[operand]) {
        let own = bits.split_off(..operand.ty.components())?;
        let part = format!("`{}` is {}", stage.analysis.quote(operand.tokens.clone()), spelt(&operand.ty, own));
        parts.extend((operand.kind != ExprKind::Literal && !parts.contains(&part)).then_some(part));
    }
    (!parts.is_empty()).then(|| format!("where {}", parts.join(" and ")))
}

/// The rectangle of a picture that holds its wrong pixels.
fn region(comparison: &Comparison<'_>) -> Option<String> {
    let [_, width, channels] =
        Picture::size_of(comparison.result.dims()).ok().filter(|&[.., channels]| channels == 4)?;
    let wrong = (0..comparison.result.dims().elements()).filter(|&index| comparison.error_at(index).is_some());
    let corners = wrong.map(|index| [index / channels / width, index / channels % width]).map(|at| (at, at));
    let ([top, left], [bottom, right]) = corners.reduce(|(low, high), (at, _)| {
        ([0, 1].map(|axis| low[axis].min(at[axis])), [0, 1].map(|axis| high[axis].max(at[axis])))
    })?;
    Some(format!("they lie in rows {top} to {bottom} from the top, and columns {left} to {right}"))
}

/// The names, each at its declaration, that give a site its low precision.
fn add_narrow_declarations(stage: &Stage, site: &Site, names: &mut Vec<Tokens>) {
    let module = &stage.module;
    let mut add = |tokens: &Tokens| {
        let name = tokens.start..tokens.start + 1;
        names.extend((stage.analysis.wrote(tokens) && !names.contains(&name)).then_some(name));
    };
    if let SiteKind::Store(target) = &site.kind {
        return add(target);
    }
    // A literal has the precision of what it is used with.
    let around = |inner: &Expr| {
        module.expressions.values().rfind(|outer| outer.operands.iter().any(|&at| std::ptr::eq(&module[at], inner)))
    };
    let expr = expr_at(stage, &site.tokens);
    let mut waiting = Vec::from_iter(expr.into_iter().chain(expr.filter(|expr| expr.value.is_some()).and_then(around)));
    while let Some(expr) = waiting.pop() {
        match expr.kind {
            _ if expr.precision == Some(Precision::High) => {}
            ExprKind::Variable(variable) => add(&module[variable].tokens),
            ExprKind::Call(function) => add(&module[function].tokens),
            ExprKind::Index | ExprKind::Apply(Operation::Builtin(Builtin::Lookup(_))) => {
                waiting.push(&module[expr.operands[0]])
            }
            _ => waiting.extend(expr.operands.iter().rev().map(|&operand| &module[operand])),
        }
    }
}

fn with_highp(diagnostic: Diagnostic, stage: &Stage, site: &Site, names: &[Tokens]) -> Diagnostic {
    let (analysis, names) = (&stage.analysis, &names[..names.len().min(4)]);
    let why = match result_type(stage, site).scalar() {
        Some(Scalar::Int | Scalar::Uint) => "`mediump` and `lowp` integers have 16 bits there".to_owned(),
        _ => format!("`mediump` and `lowp` floats have 3 digits there, from 6.1e-5 to {LARGEST_HALF}"),
    };
    let listed = quoted_list(names.iter().map(|name| analysis.quote(name.clone())), "and");
    let fix = match (&site.kind, names) {
        (_, []) => "declare what holds this `highp`".to_owned(),
        (SiteKind::Store(_), _) => format!("declare {listed} `highp`"),
        _ => format!("declare {listed} `highp`, and whatever holds the result"),
    };
    let elsewhere = names.iter().filter(|name| !site.tokens.contains(&name.start));
    let diagnostic =
        elsewhere.fold(diagnostic, |all, name| all.with_related(analysis.span(name.clone()), "declared here"));
    diagnostic.with_help(format!("{why}: {fix}"))
}
