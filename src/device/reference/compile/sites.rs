//! Finds each place where a device's arithmetic applies, by the language's rules of precision.

use super::Compiler;
use crate::check::ShaderKind;
use crate::device::reference::code::Register;
use crate::device::reference::emulation::{Emulator, Site, SiteKind};
use crate::target::{Arithmetic, Division};
use crate::tree::Primitive::{NotEqual, Or};
use crate::tree::Scalar::{Bool, Float, Uint};
use crate::tree::{Builtin, ExprId, ExprKind, Operation, Precision, Scalars, Storage, Tokens, Type};

/// The report of a watched site. No probe has so many.
const WATCHED: usize = usize::MAX;

fn is_narrow(precision: Option<Precision>) -> bool {
    precision.is_some_and(|precision| precision < Precision::High)
}

impl Compiler<'_, '_> {
    /// What `compute` gives on the device, if the user wrote these tokens, and else what it gives exactly.
    fn at_site(
        &mut self,
        (kind, tokens): (SiteKind, &Tokens),
        (arithmetic, precision): (Arithmetic, Option<Precision>),
        operands: &[Register],
        compute: impl Fn(&mut Emulator<'_>) -> Vec<Register>,
    ) -> Vec<Register> {
        let is_narrow = is_narrow(precision);
        let with = |builder: &mut _, arithmetic| compute(&mut Emulator { builder, arithmetic, is_narrow });
        let pass =
            self.stage.step.pass.filter(|_| arithmetic != Arithmetic::default() && self.stage.analysis.wrote(tokens));
        let Some(pass) = pass else { return with(&mut self.builder, Arithmetic::default()) };
        let site = Site { pass, is_vertex: self.stage.kind == ShaderKind::Vertex, kind, tokens: tokens.clone() };
        let is_on = self.emulation.only.as_ref().is_none_or(|only| only.contains(&site));
        let result = with(&mut self.builder, if is_on { arithmetic } else { Arithmetic::default() });
        if self.emulation.watched.as_ref() == Some(&site) {
            let (exact, mut differs) = (with(&mut self.builder, Arithmetic::default()), self.builder.number(0));
            for (&exact, &own) in exact.iter().zip(&result) {
                let is_other = self.builder.apply(NotEqual(Uint), &[exact, own]);
                differs = self.builder.apply(Or(Bool), &[differs, is_other]);
            }
            self.builder.report(WATCHED, differs, [operands, &exact, &result].concat());
        }
        self.sites.push(site);
        result
    }

    /// The result of the operation `id`, or of the one in that compound assignment.
    pub(super) fn operation(
        &mut self,
        id: ExprId,
        operands: &[Vec<Register>],
        compute: impl Fn(&mut Emulator<'_>) -> Vec<Register>,
    ) -> Vec<Register> {
        let (module, expr, mut arithmetic) = (self.module, &self.module[id], self.emulation.arithmetic);
        let precision = match expr.kind {
            ExprKind::Assign(Some(op)) if !op.is_shift() => expr.precision.max(module[expr.operands[1]].precision),
            _ => expr.precision,
        };
        if matches!(expr.kind, ExprKind::Apply(Operation::Builtin(Builtin::UnpackSnorm | Builtin::UnpackUnorm))) {
            arithmetic.division = Division::Exact;
        }
        let integer = expr.ty.scalar().filter(|&scalar| scalar != Float);
        self.at_site((SiteKind::Operation, &expr.tokens), (arithmetic, precision), &operands.concat(), |emulator| {
            let result = compute(emulator).into_iter();
            result.map(|value| integer.map_or(value, |scalar| emulator.fit(scalar, value))).collect()
        })
    }

    /// The value of `id`, which came into the code as `values`.
    pub(super) fn arrived(&mut self, id: ExprId, values: Vec<Register>) -> Vec<Register> {
        let (expr, arithmetic) = (&self.module[id], self.emulation.arithmetic);
        if arithmetic == Arithmetic::default() {
            return values;
        }
        self.at_site((SiteKind::Read, &expr.tokens), (arithmetic, expr.precision), &[], |emulator| {
            let mut fitted = values.clone();
            fit(emulator, &expr.ty, &mut fitted);
            fitted
        })
    }

    /// Whether the variable that `id` reads got its value with no store of the code's.
    pub(super) fn is_from_outside(&self, id: ExprId) -> bool {
        let storage = self.module.root(id).map(|root| self.module[root].storage);
        matches!(storage, Some(Storage::Uniform | Storage::Input | Storage::Const))
    }

    /// `values` as they are once the code at `tokens` has put them into something of type `ty`, declared at `target`.
    pub(super) fn narrowed(
        &mut self,
        tokens: &Tokens,
        (ty, precision, target): (&Type, Option<Precision>, &Tokens),
        (values, from): (Vec<Register>, Option<Precision>),
    ) -> Vec<Register> {
        let arithmetic = self.emulation.arithmetic;
        if arithmetic == Arithmetic::default() || !is_narrow(precision) || is_narrow(from) || !Precision::applies_to(ty)
        {
            return values;
        }
        let kind = SiteKind::Store(target.start..target.end.min(target.start + 1));
        self.at_site((kind, tokens), (arithmetic, precision), &[], |emulator| {
            let mut fitted = values.clone();
            fit(emulator, ty, &mut fitted);
            fitted
        })
    }
}

/// The fields of a struct have precisions of their own.
fn fit(emulator: &mut Emulator<'_>, ty: &Type, values: &mut [Register]) {
    let Type::Struct(definition) = ty.without_array() else {
        return ty
            .scalar()
            .into_iter()
            .for_each(|scalar| values.iter_mut().for_each(|it| *it = emulator.fit(scalar, *it)));
    };
    for mut rest in values.chunks_mut(ty.without_array().components().max(1)) {
        for field in &definition.fields {
            emulator.is_narrow = is_narrow(field.precision);
            fit(emulator, &field.ty, rest.split_off_mut(..field.ty.components()).unwrap_or_default());
        }
    }
}
