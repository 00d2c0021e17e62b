//! GLSL ES 3.00, or 3.10 if the code uses buffers, for a driver to compile.
//!
//! All of it is at full precision, as in desktop browsers, and so are the outputs of WebGL 1, which Mesa would keep in
//! 16 bits. Every name is made unique and unlike any keyword. A declaration with no initialiser is written as it is.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::diagnostic::wording::join;
use crate::tree::{
    Builtin, Case, Direction, Expr, ExprId, ExprKind, FunctionId, Loop, Module, Operation, Predefined, Scalar, Stmt,
    StmtKind, Storage, Type, Variable, VariableId, walk,
};

/// What the names of uniforms, inputs, outputs and fields start with.
pub const PREFIX: &str = "_u";

/// Of a name that a number makes unique. Whole, it could pass a driver's limit of 1024.
const MOST_LETTERS: usize = 64;

pub fn write(module: &Module, entry: FunctionId) -> String {
    let mut writer =
        Writer { module, entry, types: String::new(), defined: BTreeSet::new(), text: String::new(), depth: 0 };
    let mut globals = module.variables_reached_from(entry);
    let mut add_declared = |statement: &Stmt| {
        if let StmtKind::Declare(variable, _) = statement.kind {
            globals.push(variable);
        }
    };
    module.blocks_reached_from(entry).for_each(|block| walk(block, &mut add_declared));
    let globals: BTreeSet<_> = globals.into_iter().filter(|&variable| module[variable].is_global()).collect();
    globals.iter().for_each(|&variable| writer.global(variable));
    module.reached_from(entry).into_iter().for_each(|function| writer.function(function));

    let has_buffers = globals.iter().any(|&variable| matches!(module[variable].storage, Storage::Buffer { .. }));
    let workgroup = module.workgroup.map(|[x, y]| format!("layout(local_size_x = {x}, local_size_y = {y}) in;\n"));
    format!(
        "#version {} es\nprecision highp float;\nprecision highp int;\n{}{}{}",
        if has_buffers { 310 } else { 300 },
        workgroup.unwrap_or_default(),
        writer.types,
        writer.text
    )
}

/// The name that a variable has in the text.
pub fn name_of(module: &Module, id: VariableId) -> String {
    let Variable { name, storage, predefined, .. } = &module[id];
    match (predefined, storage) {
        (Some(Predefined::FragDepth), _) => "gl_FragDepth".to_owned(),
        (Some(Predefined::Position | Predefined::PointSize), _) | (Some(_), Storage::Input) => name.clone(),
        (None, Storage::Output) | (_, Storage::Uniform | Storage::Input) => format!("{PREFIX}{name}"),
        _ => format!("_v{}{name:.MOST_LETTERS$}", id.into_raw()),
    }
}

struct Writer<'a> {
    module: &'a Module,
    entry: FunctionId,
    /// What must be said of structs, samplers and constructors before they are used.
    types: String,
    defined: BTreeSet<String>,
    text: String,
    depth: usize,
}

impl Writer<'_> {
    fn line(&mut self, text: &str) {
        let _ = writeln!(self.text, "{:1$}{text}", "", 2 * self.depth);
    }

    fn define(&mut self, definition: String) {
        if self.defined.insert(definition.clone()) {
            self.types += &definition;
        }
    }

    fn ty(&mut self, ty: &Type) -> String {
        let name = match ty {
            Type::Array(element, 0) => return format!("{}[]", self.ty(element)),
            Type::Array(element, length) => return format!("{}[{length}]", self.ty(element)),
            Type::Struct(definition) => format!("_s{}{:.MOST_LETTERS$}", definition.number, definition.name),
            Type::Sampler(_) => ty.to_string(),
            _ => return ty.to_string(),
        };
        if self.defined.insert(name.clone()) {
            let definition = match ty {
                Type::Struct(definition) => {
                    let fields =
                        definition.fields.iter().map(|field| format!("{} {PREFIX}{};", self.ty(&field.ty), field.name));
                    format!("struct {name} {{ {} }};\n", join(fields, " "))
                }
                _ => format!("precision highp {name};\n"),
            };
            self.types += &definition;
        }
        name
    }

    fn declarator(&mut self, variable: VariableId) -> String {
        format!("{} {}", self.ty(&self.module[variable].ty), name_of(self.module, variable))
    }

    fn global(&mut self, id: VariableId) {
        let (Variable { ty, storage, value, predefined, is_flat, .. }, declarator) =
            (&self.module[id], self.declarator(id));
        let flat = if *is_flat { "flat " } else { "" };
        let is_drivers =
            matches!(predefined, Some(Predefined::FragDepth | Predefined::Position | Predefined::PointSize));
        let declaration = match (*storage, value) {
            (Storage::Const, Some(value)) if ty.is_aggregate() => {
                format!("const {declarator} = {}", self.constant(ty, value))
            }
            (Storage::Uniform | Storage::UniformBlock, _) => format!("uniform {declarator}"),
            (Storage::Input, _) if predefined.is_none() => format!("{flat}in {declarator}"),
            (Storage::Output, _) if !is_drivers => format!("{flat}out {declarator}"),
            (Storage::Buffer { binding, is_read_only }, _) => {
                let access = if is_read_only { "readonly " } else { "" };
                format!("layout(std430, binding = {binding}) restrict {access}buffer _b{binding} {{ {declarator}; }}")
            }
            (Storage::Private, _) => declarator,
            (Storage::Shared, _) => format!("shared {declarator}"),
            _ => return,
        };
        self.line(&format!("{declaration};"));
    }

    fn function_name(&self, function: FunctionId) -> String {
        if function == self.entry {
            "main".to_owned()
        } else {
            format!("_f{}{:.MOST_LETTERS$}", function.into_raw(), self.module[function].name)
        }
    }

    fn function(&mut self, id: FunctionId) {
        let function = &self.module[id];
        let parameters = function.parameters.iter().map(|&parameter| {
            // An `out` parameter comes in as zero.
            let is_in = self.module[parameter].storage == Storage::Parameter(Direction::In);
            format!("{}{}", if is_in { "" } else { "inout " }, self.declarator(parameter))
        });
        let (parameters, returns) = (join(parameters, ", "), self.ty(&function.returns));
        self.braced(&format!("{returns} {}({parameters}) ", self.function_name(id)), &function.body);
    }

    fn braced(&mut self, head: &str, block: &[Stmt]) {
        self.enclosed(head, |this| block.iter().for_each(|statement| this.statement(statement)));
    }

    fn enclosed(&mut self, head: &str, write: impl FnOnce(&mut Self)) {
        self.line(&format!("{head}{{"));
        self.depth += 1;
        write(self);
        self.depth -= 1;
        self.line("}");
    }

    fn statement(&mut self, statement: &Stmt) {
        let own = statement.expression().map(|expr| self.expr(expr));
        let text = match (&statement.kind, own.as_deref()) {
            (StmtKind::Block(block), _) => return self.braced("", block),
            (StmtKind::If { then, otherwise, .. }, condition) => {
                self.braced(&format!("if ({}) ", condition.unwrap_or_default()), then);
                return otherwise.first().into_iter().for_each(|_| self.braced("else ", otherwise));
            }
            (StmtKind::Switch { cases, .. }, selector) => {
                return self.switch(statement, selector.unwrap_or_default(), cases);
            }
            (StmtKind::Loop(repeated), condition) => return self.repetition(repeated, condition.unwrap_or_default()),
            (&StmtKind::Declare(variable, _), None) if self.module[variable].is_global() => return,
            (&StmtKind::Declare(variable, _), None) => self.declarator(variable),
            (&StmtKind::Declare(variable, _), Some(value)) if self.module[variable].is_global() => {
                format!("{} = {value}", name_of(self.module, variable))
            }
            (&StmtKind::Declare(variable, _), Some(value)) => format!("{} = {value}", self.declarator(variable)),
            (StmtKind::Expr(_), expr) => expr.unwrap_or_default().to_owned(),
            (StmtKind::Return(_), value) => format!("return {}", value.unwrap_or_default()),
            (StmtKind::Break, _) => "break".to_owned(),
            (StmtKind::Continue, _) => "continue".to_owned(),
            (StmtKind::Discard, _) => "discard".to_owned(),
            (StmtKind::Barrier, _) => "memoryBarrierShared(); barrier()".to_owned(),
        };
        self.line(&format!("{};", text.trim_end()));
    }

    fn switch(&mut self, statement: &Stmt, selector: &str, cases: &[Case]) {
        let ty = statement.expression().map_or(&Type::INT, |selector| &self.module[selector].ty);
        self.enclosed(&format!("switch ({selector}) "), |this| {
            for Case { label, body } in cases {
                let label = label.map_or("default".to_owned(), |bits| format!("case {}", this.constant(ty, &[bits])));
                this.braced(&format!("{label}: "), body);
            }
            // NVIDIA's compiler takes blocks that are empty for no statement.
            cases.last().filter(|last| last.body.iter().all(is_empty_block)).inspect(|_| this.line("break;"));
        });
    }

    fn repetition(&mut self, repeated: &Loop, mut condition: &str) {
        let Loop { start, step, body, .. } = repeated;
        let mut step = join(step.iter().filter_map(Stmt::expression).map(|expr| self.expr(expr)), ", ");
        let (mut flag, mut head) = ("", Vec::new());
        if may_step_after_leaving(self.module, repeated) {
            head.push(format!("if (_again) {{ {step}; }}"));
            head.extend(repeated.condition.map(|_| format!("if (!({condition})) break;")));
            (flag, condition, step) = ("bool _again = false", "", "_again = true".to_owned());
        }
        self.enclosed("", |this| {
            start.iter().for_each(|statement| this.statement(statement));
            this.enclosed(&format!("for ({flag}; {condition}; {step}) "), |this| {
                head.iter().for_each(|line| this.line(line));
                body.iter().for_each(|statement| this.statement(statement));
            });
        });
    }

    /// In parentheses, if an operator would otherwise take a part of it.
    fn operand(&mut self, expr: ExprId) -> String {
        let (text, node) = (self.expr(expr), &self.module[expr]);
        let is_call =
            matches!(node.kind, ExprKind::Call(_) | ExprKind::Apply(Operation::Builtin(_) | Operation::Construct));
        let is_whole = is_call || node.is_part() || node.live_operands().is_empty();
        if is_whole && !text.starts_with('-') { text } else { format!("({text})") }
    }

    fn expr(&mut self, id: ExprId) -> String {
        let Expr { kind, operands, ty, value, .. } = &self.module[id];
        let mut infix = |symbols: &[&str]| {
            let others =
                symbols.iter().zip(&operands[1..]).map(|(symbol, &next)| format!(" {symbol} {}", self.operand(next)));
            let others: String = others.collect();
            self.operand(operands[0]) + &others
        };
        let callee = match (kind, value) {
            (&ExprKind::Variable(variable), _) if value.is_none() || ty.is_aggregate() => {
                return name_of(self.module, variable);
            }
            (ExprKind::Literal | ExprKind::Variable(_), _) | (_, Some(_)) => {
                return self.constant(ty, value.as_deref().unwrap_or_default());
            }
            (&ExprKind::Field(field), _) => {
                return self.operand(operands[0]) + &self.module[operands[0]].ty.spell(&[field], PREFIX);
            }
            (ExprKind::Swizzle(lanes), _) => {
                let letters: String = lanes.iter().map(|&lane| ['x', 'y', 'z', 'w'][lane]).collect();
                return format!("{}.{letters}", self.operand(operands[0]));
            }
            (ExprKind::Index, _) => return self.element(operands[0], operands[1]),
            (ExprKind::Apply(Operation::Unary(op)), _) => return op.symbol().to_owned() + &self.operand(operands[0]),
            (ExprKind::Apply(Operation::Binary(op)), _) => return infix(&[op.symbol()]),
            (ExprKind::And, _) => return infix(&["&&"]),
            (ExprKind::Or, _) => return infix(&["||"]),
            (ExprKind::Ternary, _) => return infix(&["?", ":"]),
            (ExprKind::Sequence, _) => return format!("({})", infix(&[","])),
            (ExprKind::Assign(op), _) => return infix(&[&format!("{}=", op.map_or("", |op| op.symbol()))]),
            (ExprKind::Postfix(op), _) => return self.operand(operands[0]) + &op.symbol().repeat(2),
            (ExprKind::Apply(Operation::Builtin(Builtin::Mix)), _) => self.mix(ty, operands[2]),
            (ExprKind::Apply(Operation::Builtin(builtin @ (Builtin::All | Builtin::Any))), _) => {
                // NVIDIA's compiler may never finish with `all(bvec4(b))` in a loop.
                let (size, bools) = (self.module[operands[0]].ty.parts(), self.expr(operands[0]));
                let (op, each) = if *builtin == Builtin::All { ("==", 1) } else { ("!=", 0) };
                return format!("(uvec{size}({bools}) {op} uvec{size}({each}))");
            }
            (ExprKind::Apply(Operation::Builtin(builtin)), _) => builtin.name(),
            (ExprKind::Apply(Operation::Construct), _) => self.constructor(ty, operands),
            (&ExprKind::Call(function), _) => self.function_name(function),
        };
        format!("{callee}({})", join(operands.iter().map(|&argument| self.expr(argument)), ", "))
    }

    fn element(&mut self, whole: ExprId, index: ExprId) -> String {
        let element = format!("{}[{}]", self.operand(whole), self.expr(index));
        let is_input =
            |variable: VariableId| matches!(self.module[variable].storage, Storage::Buffer { is_read_only: true, .. });
        match self.module[whole].kind {
            // Mesa crashes on `vec3(v)[i]` if it can trace `v` to a buffer. These casts hide that, and cost nothing.
            ExprKind::Variable(buffer) if is_input(buffer) && self.module[whole].ty.scalar() == Some(Scalar::Float) => {
                format!("uintBitsToFloat(floatBitsToUint({element}))")
            }
            _ => element,
        }
    }

    /// NVIDIA's compiler misreads `mix` by a vector of `bool`s, so a function makes each choice.
    fn mix(&mut self, ty: &Type, selector: ExprId) -> String {
        let Type::Vector(Scalar::Bool, size @ 2..) = self.module[selector].ty else { return "mix".to_owned() };
        let choices = join((0..size).map(|at| format!("a[{at}] ? y[{at}] : x[{at}]")), ", ");
        self.define(format!("{ty} _mix({ty} x, {ty} y, bvec{size} a) {{ return {ty}({choices}); }}\n"));
        "_mix".to_owned()
    }

    /// NVIDIA's compiler refuses or misreads a constructor that regroups a matrix's numbers, that converts a part of a
    /// vector, or that makes a `bool` of a float. So a function lists the numbers.
    fn constructor(&mut self, ty: &Type, operands: &[ExprId]) -> String {
        let types: Vec<_> = operands.iter().map(|&operand| &self.module[operand].ty).collect();
        let is_matrix = |ty: &&Type| matches!(ty, Type::Matrix { .. });
        let is_tested = |from: &Type| ty.scalar() == Some(Scalar::Bool) && from.scalar() == Some(Scalar::Float);
        let is_misread = match *ty {
            Type::Matrix { rows, .. } => {
                let are_all = |size| types.iter().all(|ty| ty.components() == size);
                !types.iter().any(is_matrix) && !are_all(1) && !are_all(rows)
            }
            Type::Vector(scalar, _) => types.iter().zip(operands).any(|(from, &operand)| {
                let is_converted = from.scalar() != Some(scalar);
                let is_part = from.components() > ty.components() || self.module[operand].is_part();
                is_matrix(from) || (is_converted && is_part && !from.is_scalar()) || is_tested(from)
            }),
            _ => false,
        };
        if !is_misread {
            return self.ty(ty);
        }
        let parameters = join(types.iter().enumerate().map(|(at, ty)| format!("{ty} p{at}")), ", ");
        let numbers = types.iter().enumerate().flat_map(|(at, &ty)| {
            let test = if is_tested(ty) { " != 0.0" } else { "" };
            (0..ty.components()).map(move |number| match *ty {
                Type::Matrix { rows, .. } => format!("p{at}[{}][{}]{test}", number / rows, number % rows),
                Type::Vector(_, 1) => format!("p{at}{test}"),
                _ => format!("p{at}[{number}]{test}"),
            })
        });
        let numbers = join(numbers.take(ty.components()), ", ");
        self.define(format!("{ty} _c{ty}({parameters}) {{ return {ty}({numbers}); }}\n"));
        format!("_c{ty}")
    }

    fn constant(&mut self, ty: &Type, bits: &[u32]) -> String {
        if let Type::Vector(scalar, 1) = *ty {
            return number(scalar, bits[0]);
        }
        let mut rest = bits;
        let parts = (0..ty.parts()).map(|index| ty.part(index)).map(|part| {
            let own = rest.split_off(..part.components()).unwrap_or_default();
            self.constant(&part, own)
        });
        let parts = join(parts, ", ");
        format!("{}({parts})", self.ty(ty))
    }
}

/// NVIDIA's compiler may run the step after a `break` or `return`. That shows unless it changes only the loop's own
/// variables.
fn may_step_after_leaving(module: &Module, repeated: &Loop) -> bool {
    let declares =
        |statement: &Stmt, id: VariableId| matches!(statement.kind, StmtKind::Declare(variable, _) if variable == id);
    let is_own = |variable: VariableId| repeated.start.iter().any(|statement| declares(statement, variable));
    let has_call = || repeated.step.iter().filter_map(Stmt::expression).any(|expr| module.has_call(expr));
    let leaves = repeated.body.iter().any(|statement| statement.breaks() || statement.returns());
    leaves && (has_call() || !module.written_in(&repeated.step).all(is_own))
}

fn is_empty_block(statement: &Stmt) -> bool {
    matches!(&statement.kind, StmtKind::Block(block) if block.iter().all(is_empty_block))
}

fn number(scalar: Scalar, bits: u32) -> String {
    let float = f32::from_bits(bits);
    match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::Uint => format!("{bits}u"),
        Scalar::Int if bits.cast_signed() == i32::MIN => format!("int({bits}u)"),
        Scalar::Int => bits.cast_signed().to_string(),
        Scalar::Float if float.is_normal() || float == 0.0 => format!("{float:?}"),
        Scalar::Float => format!("uintBitsToFloat({bits:#x}u)"),
    }
}
