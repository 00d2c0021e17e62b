//! Types, variables and functions.

use std::sync::Arc;

use glsl_lang::ast;

use super::{Lowering, Result, Symbol};
use crate::tree::{
    Block, Direction, Field, Function, FunctionId, Precision, Stmt, StmtKind, Storage, Struct, Type, Variable,
    VariableId,
};

/// What a declaration says of each name in it.
struct Specified {
    ty: Type,
    precision: Option<Precision>,
}

impl<'a> Lowering<'a> {
    /// The statements that run where it stands.
    pub(super) fn declaration(&mut self, declaration: &ast::Declaration) -> Result<Block> {
        match &declaration.content {
            ast::DeclarationData::InitDeclaratorList(list) => return self.variables(list),
            ast::DeclarationData::FunctionPrototype(prototype) => {
                self.scoped(|this| this.prototype(prototype)).map(drop)?
            }
            ast::DeclarationData::Block(block) => self.interface_block(block)?,
            ast::DeclarationData::Precision(precision, specifier) => {
                let stated = (self.ty(specifier)?, self.require(Precision::named(self.word(precision)), precision)?);
                self.scope().precisions.push(stated);
            }
            ast::DeclarationData::TypeOnly(qualifier) => {
                let [x, y] = ["local_size_x", "local_size_y"].map(|key| self.layout_value(qualifier, key));
                self.module.workgroup = x.zip(y).map(Into::into).or(self.module.workgroup);
            }
            ast::DeclarationData::Invariant(_) => {}
        }
        Ok(Block::new())
    }

    pub(super) fn definition(&mut self, definition: &ast::FunctionDefinition) -> Result<()> {
        let ast::FunctionDefinitionData { prototype, statement } = &definition.content;
        // A struct that the result's type defines belongs to the scope outside.
        let returns = self.specified(prototype.ty.qualifier.as_ref(), &prototype.ty.ty)?;
        self.scoped(|this| {
            let function = this.signature(prototype, returns)?;
            this.result_precision = this.module[function].precision;
            this.module[function].body = this.block(&statement.statement_list)?;
            this.module[function].is_defined = true;
            this.module[function].tokens = this.place(&prototype.name).start..this.place(statement).end;
            Ok(())
        })
    }

    fn prototype(&mut self, prototype: &ast::FunctionPrototype) -> Result<()> {
        let returns = self.specified(prototype.ty.qualifier.as_ref(), &prototype.ty.ty)?;
        self.signature(prototype, returns).map(drop)
    }

    /// The function that it declares, or declares again. Its parameters come into scope.
    fn signature(&mut self, prototype: &ast::FunctionPrototype, returns: Specified) -> Result<FunctionId> {
        let mut parameters = Vec::new();
        for parameter in &prototype.parameters {
            let (qualifier, specifier, name) = match &parameter.content {
                ast::FunctionParameterDeclarationData::Unnamed(qualifier, ty) => (qualifier.as_ref(), ty, None),
                ast::FunctionParameterDeclarationData::Named(qualifier, named) => {
                    (qualifier.as_ref(), &named.ty, Some(&named.ident))
                }
            };
            let Specified { ty, precision } = self.specified(qualifier, specifier)?;
            let ty = self.array_of(ty, name.and_then(|name| name.array_spec.as_ref()))?;
            let direction = self.qualifiers(qualifier).find_map(|word| match word {
                "out" => Some(Direction::Out),
                "inout" => Some(Direction::InOut),
                _ => None,
            });
            let parameter =
                Variable { precision, ..Variable::new("", ty, Storage::Parameter(direction.unwrap_or(Direction::In))) };
            match name {
                Some(name) => parameters.push(self.declare(&name.ident, parameter)),
                None if parameter.ty == Type::Void => {}
                None => parameters.push(self.module.variables.alloc(parameter)),
            }
        }
        let name = self.word(&prototype.name);
        if let Some(known) = self.overload(name, &Vec::from_iter(parameters.iter().map(|&id| &self.module[id].ty))) {
            if !self.module[known].is_defined {
                self.module[known].parameters = parameters;
            }
            return Ok(known);
        }
        let Specified { ty: returns, precision } = returns;
        let function = Function {
            name: name.to_owned(),
            parameters,
            returns,
            precision,
            body: Block::new(),
            is_defined: false,
            tokens: self.place(&prototype.name),
        };
        let function = self.module.functions.alloc(function);
        self.overloads.entry(name).or_default().push(function);
        Ok(function)
    }

    pub(super) fn overload(&self, name: &str, arguments: &[&Type]) -> Option<FunctionId> {
        let fits = |&function: &FunctionId| {
            self.module[function]
                .parameters
                .iter()
                .map(|&parameter| &self.module[parameter].ty)
                .eq(arguments.iter().copied())
        };
        self.overloads.get(name)?.iter().copied().find(fits)
    }

    fn variables(&mut self, list: &ast::InitDeclaratorList) -> Result<Block> {
        let head = &list.head;
        let Specified { ty, precision } = self.specified(head.ty.qualifier.as_ref(), &head.ty.ty)?;
        let storage = self.storage(head.ty.qualifier.as_ref());
        let is_flat = self.qualifiers(head.ty.qualifier.as_ref()).any(|word| word == "flat");
        let first = head.name.as_ref().map(|name| (name, &head.array_specifier, &head.initializer));
        let others = list.tail.iter().map(|next| (&next.ident.ident, &next.ident.array_spec, &next.initializer));
        let mut statements = Block::new();
        for (name, array, initializer) in first.into_iter().chain(others) {
            let variable = Variable {
                precision,
                is_flat,
                ..Variable::new("", self.array_of(ty.clone(), array.as_ref())?, storage)
            };
            statements.extend(self.variable(name, variable, initializer.as_ref())?);
        }
        Ok(statements)
    }

    /// The declaration of a variable in a loop's condition.
    pub(super) fn condition_variable(&mut self, name: &ast::Identifier) -> VariableId {
        self.declare(name, Variable::new("", Type::BOOL, Storage::Local))
    }

    fn variable(
        &mut self,
        name: &ast::Identifier,
        mut variable: Variable,
        initializer: Option<&ast::Initializer>,
    ) -> Result<Option<Stmt>> {
        // The name is not yet in scope there.
        let initial = initializer.map(|initializer| self.initializer(initializer)).transpose()?;
        if let Some(initial) = initial {
            self.module.consume_at(initial, variable.precision);
            // An array may take its length from it.
            variable.ty = self.module[initial].ty.clone();
            if variable.storage == Storage::Const {
                variable.value = Some(self.require(self.module[initial].value.clone(), name)?);
            }
        }
        let runs = matches!(variable.storage, Storage::Local | Storage::Private);
        let tokens = self.place(name).start..initializer.map_or(self.place(name).end, |last| self.place(last).end);
        let variable = self.declare(name, variable);
        Ok(runs.then_some(Stmt { kind: StmtKind::Declare(variable, initial), tokens }))
    }

    fn declare(&mut self, name: &ast::Identifier, variable: Variable) -> VariableId {
        let (word, tokens) = (self.word(name), self.place(name));
        let variable = self.module.variables.alloc(Variable { name: word.to_owned(), tokens, ..variable });
        self.scope().symbols.insert(word, Symbol::Variable(variable));
        variable
    }

    fn interface_block(&mut self, block: &ast::Block) -> Result<()> {
        let has = |wanted| self.qualifiers(Some(&block.qualifier)).any(|word| word == wanted);
        let storage = match self.layout_value(&block.qualifier, "binding").filter(|_| has("buffer")) {
            Some(binding) => Storage::Buffer { binding, is_read_only: has("readonly") },
            None => Storage::UniformBlock,
        };
        let fields = self.fields(&block.fields)?;
        if let Some(instance) = &block.identifier {
            let ty = self.new_struct(self.word(&block.name), fields);
            let ty = self.array_of(ty, instance.array_spec.as_ref())?;
            self.declare(&instance.ident, Variable::new("", ty, storage));
            return Ok(());
        }
        let names = block.fields.iter().flat_map(|specifier| &specifier.identifiers);
        for (name, Field { ty, precision, .. }) in names.zip(fields) {
            self.declare(&name.ident, Variable { precision, ..Variable::new("", ty, storage) });
        }
        Ok(())
    }

    fn qualifiers(&self, qualifier: Option<&ast::TypeQualifier>) -> impl Iterator<Item = &'a str> + use<'a> {
        let code = self.code;
        qualifier.map_or(0..0, |qualifier| self.tokens(qualifier)).map(move |token| code.text(token))
    }

    /// The number in `layout(key = number)`.
    fn layout_value(&self, qualifier: &ast::TypeQualifier, key: &str) -> Option<usize> {
        self.qualifiers(Some(qualifier)).skip_while(|&word| word != key).nth(2)?.parse().ok()
    }

    fn storage(&self, qualifier: Option<&ast::TypeQualifier>) -> Storage {
        let stated = self.qualifiers(qualifier).find_map(|word| match word {
            "const" => Some(Storage::Const),
            "uniform" => Some(Storage::Uniform),
            "in" | "attribute" => Some(Storage::Input),
            "varying" if self.environment.is_fragment => Some(Storage::Input),
            "out" | "varying" => Some(Storage::Output),
            _ => None,
        });
        stated.unwrap_or(if self.scopes.len() == 1 { Storage::Private } else { Storage::Local })
    }

    fn specified(
        &mut self,
        qualifier: Option<&ast::TypeQualifier>,
        specifier: &ast::TypeSpecifier,
    ) -> Result<Specified> {
        let ty = self.ty(specifier)?;
        let precision = self.qualifiers(qualifier).find_map(Precision::named).or_else(|| self.default_precision(&ty));
        Ok(Specified { ty, precision })
    }

    pub(super) fn ty(&mut self, specifier: &ast::TypeSpecifier) -> Result<Type> {
        let element = match &specifier.ty.content {
            ast::TypeSpecifierNonArrayData::Struct(definition) => {
                let (name, fields) =
                    (definition.name.as_ref().map(|name| self.word(name)), self.fields(&definition.fields)?);
                let ty = self.new_struct(name.unwrap_or_default(), fields);
                self.scope().symbols.extend(name.map(|name| (name, Symbol::Struct(ty.clone()))));
                ty
            }
            _ => self.require(self.type_named(self.word(&specifier.ty)), specifier)?,
        };
        self.array_of(element, specifier.array_specifier.as_ref())
    }

    pub(super) fn type_named(&self, name: &str) -> Option<Type> {
        match self.symbol(name) {
            Some(Symbol::Struct(ty)) => Some(ty.clone()),
            Some(Symbol::Variable(_)) => None,
            None => Type::named(name),
        }
    }

    fn new_struct(&mut self, name: &str, fields: Vec<Field>) -> Type {
        self.module.structs += 1;
        Type::Struct(Arc::new(Struct::new(name, fields, self.module.structs)))
    }

    fn fields(&mut self, specifiers: &[ast::StructFieldSpecifier]) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        for specifier in specifiers {
            let Specified { ty, precision } = self.specified(specifier.qualifier.as_ref(), &specifier.ty)?;
            for field in &specifier.identifiers {
                let ty = self.array_of(ty.clone(), field.array_spec.as_ref())?;
                fields.push(Field { name: self.word(&field.ident).to_owned(), ty, precision });
            }
        }
        Ok(fields)
    }

    /// An array with no size has the length 0, until an initialiser or arguments give it one.
    fn array_of(&mut self, element: Type, specifier: Option<&ast::ArraySpecifier>) -> Result<Type> {
        let Some(dimension) = specifier.and_then(|specifier| specifier.dimensions.first()) else { return Ok(element) };
        Ok(element.array(match &dimension.content {
            ast::ArraySpecifierDimensionData::ExplicitlySized(size) => self.integer(size)? as usize,
            ast::ArraySpecifierDimensionData::Unsized => 0,
        }))
    }
}
