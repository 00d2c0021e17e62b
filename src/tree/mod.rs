//! The typed tree: what a valid shader means. Every shader that runs or is exported is made from it.
//!
//! Names are resolved to ids, every expression has its type, precision and place, and constants are folded exactly.

mod builtin;
mod domain;
mod effects;
mod elementary;
mod expand;
mod flow;
mod fold;
mod leaf;
mod lower;
mod module;
mod node;
mod operator;
mod precision;
mod predefined;
mod primitive;
mod types;

pub use builtin::{Builtin, Lookup};
pub use domain::{Domain, undefined_parts};
pub use effects::Effects;
pub use elementary::{cos_near_zero, is_near_zero, sin_near_zero};
pub use expand::{Operand, Scalars, expand};
pub use flow::{Header, may_complete};
pub use fold::evaluate;
pub use lower::{Environment, Unlowered};
pub use module::Module;
pub use node::{
    Block, Case, Constant, Direction, Expr, ExprId, ExprKind, Function, FunctionId, Loop, Stmt, StmtKind, Storage,
    Tokens, Variable, VariableId, walk,
};
pub use operator::{BinaryOp, Operation, UnaryOp};
pub use precision::Precision;
pub use predefined::Predefined;
pub use primitive::{Primitive, canonical, whole_part};
pub use types::{Field, Struct, Type};

pub use crate::syntax::Scalar;
