//! Statements. A `nesting` is how many more levels of blocks one may have.

use super::Generator;
use super::effects::Assignment;
use super::scope::Role;
use super::types::Type;

/// The most times that the loops around a statement may repeat it.
const REPEAT_LIMIT: usize = 24;

impl Generator {
    /// Writes `header`, and then `contents` in a scope of their own. The caller closes the brace.
    pub(super) fn open(&mut self, header: &str, contents: impl FnOnce(&mut Self)) {
        self.line(header);
        let outer = std::mem::replace(&mut self.scope.start, self.scope.symbols.len());
        self.indent += 1;
        contents(self);
        self.indent -= 1;
        self.scope.symbols.truncate(self.scope.start);
        self.scope.start = outer;
    }

    fn block(&mut self, nesting: usize) {
        if self.random.chance(35) {
            self.local_declaration();
        }
        for _ in 0..self.random.pick(&[1, 1, 2]) {
            self.statement(nesting);
        }
        self.absorb(self.scope.start);
    }

    /// Declares nothing that later statements use, so a `case` or an `#if` may skip it.
    pub(super) fn statement(&mut self, nesting: usize) {
        self.body.cost += self.body.repeats;
        match self.random.below(if nesting == 0 { 9 } else { 20 }) {
            0 | 1 if self.body.can_break => self.jump(),
            2 if self.random.chance(50) => self.early_return(),
            3 => self.call_statement(),
            0..=10 => self.assignment_statement(),
            11..=13 => self.branches(nesting - 1),
            14 | 15 if self.is_300 => self.switch(nesting - 1),
            16 if self.random.chance(50) => self.conditional_compilation(),
            _ => self.repetition(nesting - 1),
        }
    }

    fn assignment_text(&mut self, depth: usize) -> String {
        match self.writable_type().and_then(|ty| self.assignment(&ty, depth)) {
            Some(Assignment { change, refold: Some(refold) }) => format!("{change}; {refold};"),
            Some(Assignment { change, refold: None }) => format!("{change};"),
            None => "{}".into(),
        }
    }

    fn assignment_statement(&mut self) {
        let depth = self.random.between(1, 3);
        let text = self.assignment_text(depth);
        self.line(&text);
    }

    fn call_statement(&mut self) {
        match self.random.try_pick(&self.scope.functions(|_| true)).and_then(|function| self.call(&function, 1)) {
            Some(call) => self.line(&format!("{call};")),
            None => self.assignment_statement(),
        }
    }

    fn jump(&mut self) {
        let keyword = if self.body.can_continue && self.random.chance(60) { "continue" } else { "break" };
        let condition = self.condition();
        self.line(&format!("if ({condition}) {keyword};"));
    }

    fn early_return(&mut self) {
        let condition = self.condition();
        self.order.end_statement();
        let text = match self.body.result.clone() {
            // Most invocations must reach the end, where the variables are absorbed.
            None if self.body.is_main => format!("if (at < 5 && {condition}) {{ {} return; }}", self.set_output()),
            None => format!("if ({condition}) return;"),
            Some(ty) => match self.value(&ty, 1) {
                Some(result) => format!("if ({condition}) return {result};"),
                None => format!("{condition};"),
            },
        };
        self.line(&text);
    }

    fn branches(&mut self, nesting: usize) {
        for arm in 0..self.random.pick(&[1, 1, 1, 2, 3]) {
            let header = format!("{}if ({}) {{", if arm == 0 { "" } else { "} else " }, self.condition());
            self.open(&header, |this| this.block(nesting));
        }
        if self.random.chance(40) {
            self.open("} else {", |this| this.block(nesting));
        }
        self.line("}");
    }

    /// Each `else if` is one level deeper in a syntax tree, and WGSL allows only 127.
    pub(super) fn long_chain(&mut self) {
        let arms = self.random.between(30, 100);
        for arm in 0..arms {
            let (keyword, chosen) = (if arm == 0 { "if" } else { "else if" }, arms - 1 - arm);
            let assignment = self.assignment_text(0);
            self.line(&format!("{keyword} (at == {chosen}) {{ {assignment} }}"));
        }
    }

    pub(super) fn deep_nest(&mut self, levels: usize) {
        let header = if self.random.chance(25) { "{".into() } else { format!("if (at != {levels}) {{") };
        self.open(&header, |this| {
            if levels == 0 || this.random.chance(25) {
                this.block(0);
            }
            if levels > 0 {
                this.deep_nest(levels - 1);
            }
        });
        self.line("}");
    }

    fn conditional_compilation(&mut self) {
        let tests = ["#if LEVEL > 1", "#if defined(FOLD) && LEVEL % 2 == 0", "#ifdef LEVEL", "#ifndef APPLY"];
        for directive in [self.random.pick(&tests), self.random.pick(&["#else", "#elif (LEVEL << 1) != 2"])] {
            self.line(directive);
            self.statement(0);
        }
        self.line("#endif");
    }

    fn switch(&mut self, nesting: usize) {
        let mut labels: Vec<_> = (0..self.random.between(2, 3)).map(|case| format!("case {case}:")).collect();
        if self.random.chance(75) {
            labels.insert(self.random.between(0, labels.len()), "default:".into());
        }
        let header = format!("switch (({} + at) & 3) {{", self.storable(&Type::INT, 1));
        let could_break = std::mem::replace(&mut self.body.can_break, true);
        self.open(&header, |this| {
            for (position, label) in labels.iter().enumerate() {
                this.line(label);
                // The last label needs a statement, and one that no `#if` removes.
                if position + 1 == labels.len() {
                    this.assignment_statement();
                } else if this.random.chance(80) {
                    this.statement(nesting);
                }
                match this.random.below(5) {
                    0 if this.body.can_continue => this.line("continue;"),
                    0..=2 => this.line("break;"),
                    _ => {}
                }
            }
        });
        self.body.can_break = could_break;
        self.line("}");
    }

    fn repetition(&mut self, nesting: usize) {
        let trips = self.random.between(2, 4);
        if self.body.repeats * trips > REPEAT_LIMIT {
            return self.assignment_statement();
        }
        let outer = (self.body.repeats, self.body.can_break, self.body.can_continue);
        (self.body.repeats, self.body.can_break, self.body.can_continue) = (outer.0 * trips, true, true);
        let counter = self.scope.fresh_name("i");
        // WebGL 1 has only `for`, with a constant bound and step.
        let also = match self.random.below(4) {
            0 if self.is_300 => format!(" && ({} || {counter} < 2)", self.condition()),
            1 if self.is_300 => format!(" - at % {trips}"),
            _ => String::new(),
        };
        let (mut ty, mut role, mut footer) = (Type::INT, Role::Counter(trips), String::from("}"));
        let header = match self.random.below(if self.is_300 { 8 } else { 4 }) {
            0 => format!("for (int {counter} = {}; {counter} >= 0; {counter} -= 1) {{", trips - 1),
            1 => {
                (ty, role) = (Type::FLOAT, Role::ReadOnly);
                format!("for (float {counter} = 0.5; {counter} < {trips}.0; {counter} += 1.0) {{")
            }
            2 | 3 => format!("for (int {counter} = 0; {counter} < {trips}{also}; {counter}++) {{"),
            4 | 5 => {
                let effect = self.effect(1).map_or(String::new(), |effect| format!(", {effect}"));
                format!("for (int {counter} = 0; {counter} < {trips}{also}; ++{counter}{effect}) {{")
            }
            6 => format!("int {counter} = -1; while (++{counter} < {trips}{also}) {{"),
            _ => {
                footer = format!("}} while (++{counter} < {trips}{also});");
                format!("int {counter} = 0; do {{")
            }
        };
        self.open(&header, |this| {
            this.scope.add_variable(&counter, &ty, role);
            this.block(nesting);
        });
        self.line(&footer);
        (self.body.repeats, self.body.can_break, self.body.can_continue) = outer;
    }
}
