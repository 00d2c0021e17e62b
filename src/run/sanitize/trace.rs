//! Lists each assignment, read, result and output of one invocation.

use std::sync::{Mutex, PoisonError};

use super::Replay;
use crate::compile::{Compiled, Stage, number_of};
use crate::device::Gpu;
use crate::device::reference::{Access, Area, Executable, Here, Probe, Register, Report};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::run::Runner;
use crate::source::Span;
use crate::tensor::{Number, bracketed};
use crate::tree::{ExprId, ExprKind, FunctionId, Scalar, Stmt, StmtKind, Tokens, Type};

/// A value with more scalars is listed without them.
const MOST_SCALARS: usize = 64;

pub struct Trace {
    pub coords: Vec<usize>,
    pub events: Vec<Event>,
    /// The number of events that there were, listed or not.
    pub total: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Assign,
    Read,
    Output,
    Return,
}

#[derive(Clone)]
pub struct Event {
    pub kind: EventKind,
    pub tokens: Tokens,
    pub span: Option<Span>,
    /// What is assigned, the input that is read, or the function that returns.
    pub name: String,
    /// Those of a read, but for `AtOutCoords`.
    pub coords: Option<Vec<Number>>,
    pub ty: Type,
    pub values: Vec<Number>,
    /// The position of the variable that is read.
    pub variable: Option<usize>,
}

impl Runner {
    /// The events behind one element of the stage `last`, in its last draw.
    pub(crate) fn trace(&mut self, compiled: &Compiled, last: usize, coords: &[usize], limit: usize) -> Result<Trace> {
        let shape = &compiled.stages[last].output().shape;
        // A pixel's channels come from one invocation, and each of a call's does the same.
        let is_short = compiled.stages[last].drawing().is_some() && coords.len() + 1 == shape.rank();
        let full = [coords, &[0][..usize::from(is_short)]].concat();
        let index = shape.index_of(&full).or((shape.rank() == 0 && coords == [0]).then_some(0)).ok_or_else(|| {
            let message = format!("there is no element {} to trace: the output has shape {shape}", bracketed(coords));
            Diagnostic::error(Code::Usage, message)
        })?;
        self.with_session(compiled, last, &Gpu::Reference, &mut |session| {
            let mut trace = Trace { coords: coords.to_vec(), events: Vec::new(), total: 0 };
            session.run(&mut |session, draw| {
                if std::ptr::eq(draw.stage, session.last) && session.is_final(draw) {
                    let replay =
                        Replay { stage: draw.stage, inputs: session.inputs_of(draw)?, deadline: session.deadline };
                    (trace.events, trace.total) = events(&replay, index, limit, &|_| true)?;
                }
                Ok(())
            })?;
            Ok(trace)
        })
    }
}

/// Of the invocation that computes the element at `index`, the first `limit` events whose values are wanted, and how
/// many there are in all.
pub(super) fn events(
    replay: &Replay<'_>,
    index: usize,
    limit: usize,
    is_wanted: &(dyn Fn(&[Number]) -> bool + Sync),
) -> Result<(Vec<Event>, usize)> {
    let (stage, layout) = (replay.stage, replay.stage.output());
    let mut tracer = Tracer { stage, sites: Vec::new() };
    let executable = Executable::new(stage, Some(&mut tracer))?;
    let texel = layout.slot_of(index) / layout.lanes();
    let [column, row] = [texel % layout.width(), texel / layout.width()];

    let listed = Mutex::new((Vec::new(), 0));
    let note = |report: &Report<'_>| {
        let Some((lane, _)) = report.lanes().find(|&(_, place)| place == [column, row]) else { return };
        let (site, mut bits) = (&tracer.sites[report.site], report.values(lane));
        let mut read = |scalars: Vec<Scalar>| {
            Vec::from_iter(scalars.into_iter().zip(bits.by_ref()).map(|(scalar, bits)| number_of(scalar, bits)))
        };
        let coords = site.coords.as_ref().map(|coords| read(vec![Scalar::Int; coords.len()]));
        let values = read(if site.ty.components() <= MOST_SCALARS { site.ty.scalars() } else { Vec::new() });
        if is_wanted(&values) {
            let (events, total) = &mut *listed.lock().unwrap_or_else(PoisonError::into_inner);
            events.extend((*total < limit).then(|| Event { coords, values, ..site.clone() }));
            *total += 1;
        }
    };
    let area = Area::up_to_texel_in_quad([column, row]);
    executable.bind(stage, &replay.inputs, replay.deadline, &note)?.draw(area)?;
    Ok(listed.into_inner().unwrap_or_else(PoisonError::into_inner))
}

struct Tracer<'a> {
    stage: &'a Stage,
    /// Events that lack only their numbers.
    sites: Vec<Event>,
}

impl Tracer<'_> {
    /// `None` if glc wrote that code.
    fn event(&self, kind: EventKind, tokens: &Tokens, name: &str, ty: &Type) -> Option<Event> {
        let (analysis, tokens, name, ty) = (&self.stage.analysis, tokens.clone(), name.to_owned(), ty.clone());
        let span = analysis.wrote(&tokens).then(|| analysis.span(tokens.clone()))?;
        Some(Event { kind, tokens, span, name, coords: None, ty, values: Vec::new(), variable: None })
    }

    fn report(&mut self, here: Here<'_>, event: Option<Event>, coords: &[Register], values: &[Register]) {
        let Some(event) = event else { return };
        let always = here.builder.number(1);
        here.builder.report(
            self.sites.len(),
            always,
            [coords, if values.len() <= MOST_SCALARS { values } else { &[] }].concat(),
        );
        self.sites.push(event);
    }
}

impl Probe for Tracer<'_> {
    fn called(&mut self, here: Here<'_>, call: ExprId, arguments: &[Vec<Register>], result: &mut [Register]) {
        let (module, expr) = (here.module, &here.module[call]);
        if let Some(read) = self.stage.read_by(module, call) {
            let variable = &self.stage.step.assembly.kernel.variables[read.position];
            let mut coords =
                read.axes.as_ref().map(|_| vec![here.builder.number(0); variable.shape.rank()]).unwrap_or_default();
            read.axes.iter().flatten().zip(arguments).for_each(|(&axis, coord)| coords[axis] = coord[0]);
            let event = self.event(EventKind::Read, &expr.tokens, &variable.name, &expr.ty).map(|event| Event {
                coords: read.axes.map(|_| vec![Number::Int(0); coords.len()]),
                variable: Some(read.position),
                ..event
            });
            self.report(here, event, &coords, result);
        } else if matches!(expr.kind, ExprKind::Call(callee) if module[callee].name == "setOutput" && self.stage.is_helper(&module[callee]))
        {
            let event = self.event(EventKind::Output, &expr.tokens, "setOutput", &module[expr.operands[0]].ty);
            self.report(here, event, &[], &arguments[0]);
        }
    }

    fn assigned(&mut self, here: Here<'_>, assignment: ExprId, access: Access<'_>, values: &[Register]) {
        let (module, expr) = (here.module, &here.module[assignment]);
        let kind = if self.stage.is_output(&module[access.variable]) { EventKind::Output } else { EventKind::Assign };
        let name = self.stage.analysis.quote(module[expr.operands[0]].tokens.clone());
        self.report(here, self.event(kind, &expr.tokens, &name, &expr.ty), &[], values);
    }

    fn gave(&mut self, here: Here<'_>, statement: &Stmt, function: FunctionId, values: &[Register]) {
        let (module, tokens) = (here.module, &statement.tokens);
        let event = match statement.kind {
            StmtKind::Declare(variable, _) => {
                let name = self.stage.analysis.quote(module[variable].tokens.clone());
                self.event(EventKind::Assign, tokens, &name, &module[variable].ty)
            }
            _ => {
                let name = self.stage.analysis.quote(module[function].tokens.start..module[function].tokens.start + 1);
                self.event(EventKind::Return, tokens, &name, &module[function].returns)
            }
        };
        self.report(here, event, &[], values);
    }
}
