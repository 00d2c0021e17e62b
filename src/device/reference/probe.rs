//! The hooks by which the sanitizer and the tracer add steps of their own to a shader's code.

use super::builder::Builder;
use super::code::Register;
use crate::tree::{ExprId, FunctionId, Module, Operation, Stmt, VariableId};

/// Where the compiler is.
pub struct Here<'a> {
    pub builder: &'a mut Builder,
    pub module: &'a Module,
    /// The call by which the user's code came to this one of glc's helpers.
    pub helper_call: Option<ExprId>,
}

/// The components of a variable that are read or written.
pub struct Access<'a> {
    pub variable: VariableId,
    /// `None` if an index decides that only at run time.
    pub components: Option<&'a [usize]>,
}

/// Each hook is called while the code for its event is written, which for an inlined function may be several times.
/// `&&`, `||` and `?:` are branches under a probe, so a report is made only where the operation is really evaluated.
#[allow(unused_variables)]
pub trait Probe {
    /// May change the shader before it is compiled.
    fn prepare(&mut self, module: &mut Module) {}

    fn started(&mut self, here: Here<'_>) {}

    /// `operands` are those of `expr`, which is the operation or a compound assignment.
    fn applying(&mut self, here: Here<'_>, expr: ExprId, operation: Operation, operands: &[Vec<Register>]) {}

    fn indexing(&mut self, here: Here<'_>, expr: ExprId, index: Register) {}

    fn entered(&mut self, here: Here<'_>, function: FunctionId) {}

    /// It may replace the result.
    fn called(&mut self, here: Here<'_>, call: ExprId, arguments: &[Vec<Register>], result: &mut [Register]) {}

    fn reading(&mut self, here: Here<'_>, expr: ExprId, access: Access<'_>) {}

    fn assigned(&mut self, here: Here<'_>, assignment: ExprId, access: Access<'_>, values: &[Register]) {}

    /// A declaration with an initialiser, or a `return` from `function` with a value.
    fn gave(&mut self, here: Here<'_>, statement: &Stmt, function: FunctionId, values: &[Register]) {}

    fn finished(&mut self, here: Here<'_>, is_discarded: Register) {}
}
