//! Logs each assignment, read and output of one invocation.

use std::ops::Range;

use super::probe::{Focus, Instrumenter, Probe, argument, log};
use crate::compile::Stage;
use crate::diagnostic::Result;
use crate::diagnostic::wording::join;
use crate::exec::{Outcome, Session};
use crate::gl::Draw;
use crate::glsl::Uniform;
use crate::source::Span;
use crate::syntax::{Callee, Expr, ExprKind, Function, Scalar, StmtKind, Type};
use crate::tensor::Number;

/// A value with more scalars is listed without them.
const MOST_SCALARS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Assign,
    Read,
    Output,
    /// Logged only in the search for a NaN's origin.
    Return,
}

pub struct Event {
    pub kind: EventKind,
    pub span: Option<Span>,
    /// What is assigned, or the input that is read.
    pub name: String,
    /// Those of a read, but for `AtOutCoords`.
    pub coords: Option<Vec<Number>>,
    pub ty: Type,
    pub values: Vec<Number>,
    /// The position of the variable that is read.
    pub variable: Option<usize>,
    /// It spells out NaN or an infinity, or reads one from a uniform.
    pub is_deliberate: bool,
}

struct Site {
    kind: EventKind,
    tokens: Range<usize>,
    name: String,
    coords: Option<usize>,
    ty: Type,
    scalars: Vec<Scalar>,
    variable: Option<usize>,
    is_deliberate: bool,
}

/// Which events are logged.
#[derive(Clone, Copy)]
pub enum Filter {
    All,
    NonFinite,
    Nan,
}

pub struct Tracer<'a> {
    stage: &'a Stage,
    sites: Vec<Site>,
    probe: Probe,
    /// The assignments whose type could not be logged.
    pub untraced: Vec<Option<Span>>,
}

impl<'a> Tracer<'a> {
    pub fn new(stage: &'a Stage, session: &mut Session<'_, '_>) -> Outcome<Self> {
        let SiteWriter { code, sites, untraced } = SiteWriter::over(stage)?;
        Ok(Self { stage, sites, probe: Probe::build(session, code.finish(0)?)?, untraced })
    }

    /// The first `limit` events of the invocation that computes the element at `index`, and how many there are in all.
    pub fn events(
        &self,
        session: &mut Session<'_, '_>,
        draw: &Draw,
        index: usize,
        filter: Filter,
        limit: usize,
    ) -> Outcome<(Vec<Event>, usize)> {
        let layout = self.stage.output();
        let below = match filter {
            Filter::All => 3.0,
            Filter::NonFinite => 1.5,
            Filter::Nan => 0.5,
        };
        let mut read = |length| {
            self.probe.log(
                session,
                draw,
                layout,
                layout.slot_of(index) / layout.lanes(),
                Focus { below, ..Focus::default() },
                length,
            )
        };
        let longest =
            self.sites.iter().map(|site| 1 + 2 * (site.scalars.len() + site.coords.unwrap_or(0))).max().unwrap_or(0);
        let written = read(0)?.written;
        let mut log = read(written.min(limit * longest))?;
        let total = log.events;
        let events = std::iter::from_fn(|| {
            let site = self.sites.get(log.float()? as usize)?;
            Some(Event {
                kind: site.kind,
                span: self.stage.analysis.span(site.tokens.clone()),
                name: site.name.clone(),
                coords: site.coords.map_or(Some(None), |rank| log.numbers(vec![Scalar::Int; rank]).map(Some))?,
                ty: site.ty.clone(),
                values: log.numbers(site.scalars.iter().copied())?,
                variable: site.variable,
                is_deliberate: site.is_deliberate,
            })
        });
        Ok((events.take(limit).collect(), total))
    }
}

pub struct SiteWriter<'a> {
    pub code: Instrumenter<'a>,
    sites: Vec<Site>,
    untraced: Vec<Option<Span>>,
}

impl<'a> SiteWriter<'a> {
    pub fn over(stage: &'a Stage) -> Result<Self> {
        let mut writer = SiteWriter { code: Instrumenter::new(stage)?, sites: Vec::new(), untraced: Vec::new() };
        for (function, expressions) in writer.code.user_code() {
            function.body.iter().for_each(|body| {
                body.walk(&mut |statement| {
                    if let (StmtKind::Return, [value]) = (statement.kind, statement.expressions.as_slice()) {
                        writer.observe(
                            function,
                            EventKind::Return,
                            statement.tokens.clone(),
                            function.name.clone(),
                            value,
                            "",
                        );
                    }
                })
            });
            expressions.into_iter().for_each(|expr| writer.visit(function, expr));
        }
        Ok(writer)
    }

    fn visit(&mut self, within: &Function, expr: &Expr) {
        let (analysis, tokens) = (self.code.analysis, expr.tokens.clone());
        if let Some((position, is_at_output)) = self.code.read_by(expr) {
            return self.read(within, expr, position, is_at_output);
        }
        match (&expr.kind, expr.operands.as_slice()) {
            (ExprKind::Declare(name), [value]) if !expr.is_constant => {
                self.observe(within, EventKind::Assign, tokens, name.clone(), value, "")
            }
            (ExprKind::Assign(operator), [target, ..]) => {
                let is_output = target.root_variable() == Some(self.code.stage.dialect.output());
                // `i++` gives the value from before.
                let is_postfix = expr.operands.len() == 1 && analysis.code.text(tokens.end - 1) == operator;
                let step = if is_postfix { &operator[..1] } else { "" };
                let kind = if is_output { EventKind::Output } else { EventKind::Assign };
                self.observe(within, kind, tokens, analysis.quote(target.tokens.clone()), expr, step);
            }
            (ExprKind::Call(name, Callee::Declared(function)), [value])
                if name == "setOutput" && !analysis.is_users(self.code.tree.functions[*function].name_token) =>
            {
                self.observe(within, EventKind::Output, tokens, name.clone(), value, "");
            }
            _ => {}
        }
    }

    /// Logs `value`, or with a `step` of `+` or `-`, one more or less.
    fn observe(
        &mut self,
        within: &Function,
        kind: EventKind,
        tokens: Range<usize>,
        name: String,
        value: &Expr,
        step: &str,
    ) {
        let analysis = self.code.analysis;
        let is_nameable =
            value.ty.scalar().is_some() || (value.ty != Type::Unknown && !analysis.declares_struct(within));
        // GLSL ES 1.00 cannot return a struct that holds an array.
        let parts = self.code.tree.scalars_of(&value.ty, MOST_SCALARS);
        let holds_array = matches!(value.ty, Type::Named(_))
            && parts.as_ref().is_none_or(|parts| parts.iter().any(|(path, _)| path.contains('[')));
        if !is_nameable || (holds_array && self.code.stage.dialect.is_essl_100()) {
            return self.untraced.extend((kind != EventKind::Return).then(|| analysis.span(tokens)));
        }
        let is_non_finite = |uniform: &Uniform| uniform.values.iter().flatten().any(|value| !value.is_finite());
        let is_deliberate = value.any(&|part| {
            self.code.stage.uniforms.iter().any(|uniform| part.is_uniform(&uniform.name) && is_non_finite(uniform))
                || part.value.is_some_and(|constant| !(constant as f32).is_finite())
        });
        let parts = parts.unwrap_or_default();
        let one =
            |scalar| if step.is_empty() { String::new() } else { format!(" {step} {}(1)", Type::Vector(scalar, 1)) };
        let values: Vec<_> =
            parts.iter().map(|(path, scalar)| (format!("{}{path}{}", argument(0), one(*scalar)), *scalar)).collect();
        let scalars = parts.iter().map(|(_, scalar)| *scalar).collect();
        let statement = self.event(
            Site { kind, tokens, name, coords: None, ty: value.ty.clone(), scalars, variable: None, is_deliberate },
            &[],
            &values,
        );
        self.code.observe(within, value, &statement);
    }

    fn read(&mut self, within: &Function, call: &Expr, position: usize, is_at_output: bool) {
        let ExprKind::Call(getter, _) = &call.kind else { return };
        let variable = &self.code.stage.step.assembly.kernel.variables[position];
        let mut coords = vec!["0".to_owned(); if is_at_output { 0 } else { variable.shape.rank() }];
        if !is_at_output {
            self.code
                .axes_of(call, position)
                .into_iter()
                .enumerate()
                .for_each(|(at, axis)| coords[axis] = argument(at));
        }
        let parts = self.code.tree.scalars_of(&call.ty, MOST_SCALARS).unwrap_or_default();
        let values: Vec<_> = parts.iter().map(|(path, scalar)| (format!("glc_v{path}"), *scalar)).collect();
        let site = Site {
            kind: EventKind::Read,
            tokens: call.tokens.clone(),
            name: variable.name.value.clone(),
            coords: (!is_at_output).then_some(coords.len()),
            ty: call.ty.clone(),
            scalars: vec![Scalar::Float; values.len()],
            variable: Some(position),
            is_deliberate: false,
        };
        let (statement, arguments) =
            (self.event(site, &coords, &values), join((0..call.operands.len()).map(argument), ", "));
        self.code.redirect(
            within,
            call,
            &format!("{} glc_v = {getter}({arguments}); {statement} return glc_v;", call.ty),
        );
    }

    /// Adds a site, and gives the statement that logs an event there.
    fn event(&mut self, site: Site, coords: &[String], values: &[(String, Scalar)]) -> String {
        let floats = values.iter().filter(|(_, scalar)| *scalar == Scalar::Float);
        let matches =
            join(floats.map(|(value, _)| format!("glc_isTraced({value})")).chain(["false".to_owned()]), " || ");
        let condition = format!("glc_below > 2.0 ? {} : {matches}", site.kind != EventKind::Return);
        let logs = coords
            .iter()
            .map(|coord| log(coord, Scalar::Int))
            .chain(values.iter().map(|(value, scalar)| log(value, *scalar)));
        self.sites.push(site);
        format!("if ({condition}) {{ glc_event({}); {} }}", self.sites.len() - 1, join(logs, " "))
    }
}
