//! Drops the steps whose results nothing uses, and lets registers share memory, which keeps a tile in the cache.

use super::builder::{Builder, Content};
use super::code::{Listing, Op, Register, Step, walk};

/// `ends` has the registers that are set before the code and read after it. Its code is left for this to fill in.
pub fn finish(builder: Builder, ends: Listing) -> Listing {
    let Listing { position, interpolated, is_discarded, outputs, .. } = ends;
    let Builder { contents, lasting, mut routines, .. } = builder;
    let is_needed = needed(&mut routines, contents.len(), &[&outputs[..], &[is_discarded]].concat());
    routines.iter_mut().for_each(|routine| drop_needless(routine, &is_needed));

    // These keep registers of their own, in their order, so that tables stay in one piece.
    let mut is_pinned: Vec<_> = contents.iter().map(|content| matches!(content, Content::Constant(_))).collect();
    let (mut tables, mut uses_quads) = (lasting, false);
    for routine in &mut routines {
        walk(routine, &mut |step| {
            tables.extend(step.table().copied());
            uses_quads |= matches!(step, Step::Compute { op: Op::Corner(_), .. });
        });
    }
    tables.iter().for_each(|table| is_pinned[table.first as usize..][..table.length as usize].fill(true));
    outputs.iter().for_each(|&output| is_pinned[output as usize] = true);

    let mut allocator =
        Allocator { assigned: vec![None; contents.len()], spans: vec![None; contents.len()], ..Allocator::default() };
    for register in (0..contents.len()).filter(|&register| is_pinned[register]) {
        allocator.assigned[register] = Some(allocator.initial.len() as Register);
        allocator.initial.push(if let Content::Constant(bits) = contents[register] { bits } else { 0 });
    }
    for routine in &mut routines {
        let start = allocator.clock;
        allocator.measure(routine);
        allocator.clock = start;
        // A caller's values must survive the call, so routines share nothing.
        allocator.free.clear();
        allocator.rename(routine);
    }
    let renamed = |register: Register| allocator.assigned[register as usize].unwrap_or_default();
    let [interpolated, outputs] = [interpolated, outputs].map(|registers| registers.into_iter().map(renamed).collect());
    let (position, is_discarded) = (position.map(renamed), renamed(is_discarded));
    Listing { routines, initial: allocator.initial, position, interpolated, is_discarded, outputs, uses_quads }
}

/// For each register, whether control flow, a report or the result depends on it.
fn needed(routines: &mut [Vec<Step>], registers: usize, outputs: &[Register]) -> Vec<bool> {
    let (mut sources, mut queue) = (Vec::new(), Vec::from_iter(outputs.iter().map(|&output| output..output + 1)));
    for routine in routines {
        walk(routine, &mut |step| {
            let table = step.table().map(|table| table.registers());
            let (written, read) = step.registers();
            let read = read.into_iter().map(|&mut register| register..register + 1).chain(table);
            match written {
                Some(&mut written) => sources.extend(read.map(|source| (written, source))),
                None => queue.extend(read),
            }
        });
    }
    sources.sort_unstable_by_key(|(written, _)| *written);
    let mut is_needed = vec![false; registers];
    while let Some(registers) = queue.pop() {
        for register in registers.filter(|&register| !std::mem::replace(&mut is_needed[register as usize], true)) {
            let own = sources[sources.partition_point(|(written, _)| *written < register)..].iter();
            queue.extend(own.take_while(|(written, _)| *written == register).map(|(_, source)| source.clone()));
        }
    }
    is_needed
}

fn drop_needless(steps: &mut Vec<Step>, is_needed: &[bool]) {
    steps.retain_mut(|step| {
        step.blocks().into_iter().for_each(|inner| drop_needless(inner, is_needed));
        step.registers().0.is_none_or(|written| is_needed[*written as usize])
    });
}

#[derive(Default)]
struct Allocator {
    assigned: Vec<Option<Register>>,
    initial: Vec<u32>,
    /// For each register that is not pinned, the times of its first and last use.
    spans: Vec<Option<[usize; 2]>>,
    /// It counts steps, and the ends of loops.
    clock: usize,
    /// The start of each open loop, outermost first, and the registers that must last to its end.
    loops: Vec<(usize, Vec<usize>)>,
    /// The registers that are free at the end of a loop, by its time.
    held: rustc_hash::FxHashMap<usize, Vec<usize>>,
    free: Vec<Register>,
}

impl Allocator {
    fn measure(&mut self, steps: &mut [Step]) {
        for step in steps {
            self.clock += 1;
            let (written, read) = step.registers();
            for register in read.into_iter().chain(written).map(|register| *register as usize) {
                if self.assigned[register].is_none() {
                    let [first, last] = self.spans[register].get_or_insert([self.clock; 2]);
                    *last = self.clock;
                    self.loops
                        .iter_mut()
                        .find(|(start, _)| start > first)
                        .into_iter()
                        .for_each(|(_, held)| held.push(register));
                }
            }
            let is_loop = matches!(step, Step::Loop { .. });
            self.loops.extend(is_loop.then(|| (self.clock, Vec::new())));
            step.blocks().into_iter().for_each(|inner| self.measure(inner));
            if let Some((_, held)) = self.loops.pop_if(|_| is_loop) {
                self.clock += 1;
                held.iter().for_each(|&register| self.spans[register].iter_mut().for_each(|span| span[1] = self.clock));
                self.held.insert(self.clock, held);
            }
        }
    }

    fn rename(&mut self, steps: &mut [Step]) {
        for step in steps {
            self.clock += 1;
            if let Step::Store { from, is_last_use, .. } = step {
                *is_last_use = self.ends_now(*from as usize);
            }
            step.table().into_iter().for_each(|table| table.first = self.assign(table.first));
            let (written, read) = step.registers();
            let used =
                read.into_iter().chain(written).map(|register| std::mem::replace(register, self.assign(*register)));
            Vec::from_iter(used).into_iter().for_each(|register| self.release(register as usize));
            step.blocks().into_iter().for_each(|inner| self.rename(inner));
            if matches!(step, Step::Loop { .. }) {
                self.clock += 1;
                self.held.remove(&self.clock).into_iter().flatten().for_each(|register| self.release(register));
            }
        }
    }

    fn ends_now(&self, register: usize) -> bool {
        self.spans[register].is_some_and(|[_, last]| last == self.clock)
    }

    fn assign(&mut self, register: Register) -> Register {
        *self.assigned[register as usize].get_or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.initial.push(0);
                self.initial.len() as Register - 1
            })
        })
    }

    fn release(&mut self, register: usize) {
        if self.ends_now(register) {
            self.spans[register] = None;
            self.free.extend(self.assigned[register]);
        }
    }
}
