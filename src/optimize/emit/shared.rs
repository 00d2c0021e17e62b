//! Fills the tiles of a loop's round, and reads them.

use rustc_hash::FxHashMap;

use super::Writer;
use crate::optimize::team::{Team, Tile};
use crate::tree::{BinaryOp, Block, ExprId, ExprKind, Operation, StmtKind, Storage, Type, Variable, VariableId};

pub struct SharedMemory<'a> {
    team: Team,
    array: VariableId,
    /// The invocation's column and row in its workgroup.
    seat: [VariableId; 2],
    /// Those of the open round.
    tiles: &'a [Tile],
    /// The variables that hold the quads which that round has read, by tile and quad.
    read: FxHashMap<(usize, usize), VariableId>,
}

/// A quad that this invocation loads in every round.
pub struct Duty<'a> {
    tile: &'a Tile,
    /// Its index in shared memory.
    target: ExprId,
    offsets: Vec<ExprId>,
}

impl<'a> Writer<'a> {
    pub(super) fn declare_shared_memory(&mut self, team: Team, seat: [VariableId; 2]) {
        let ty = Type::VEC4.array(self.trace.shared_quads());
        let array = self.module.variables.alloc(Variable::new("tiles", ty, Storage::Shared));
        self.shared = Some(SharedMemory { team, array, seat, tiles: &[], read: FxHashMap::default() });
    }

    fn memory(&mut self) -> &mut SharedMemory<'a> {
        self.shared.as_mut().expect("a trace with tiles has a team")
    }

    /// Declares what does not change from round to round. Of `n` sharers, each loads every `n`th quad.
    pub(super) fn duties(&mut self, tiles: &'a [Tile], block: &mut Block) -> Vec<Duty<'a>> {
        let mut duties = Vec::new();
        for tile in tiles {
            let SharedMemory { team, seat, .. } = *self.memory();
            let bits = tile.offsets.iter().map(|offset| offset.cast_unsigned()).collect();
            let table = Variable::new("offsets", Type::INT.array(tile.offsets.len()), Storage::Const);
            let table = self.module.variables.alloc(Variable { value: Some(bits), ..table });
            for first in (0..tile.quads()).step_by(team.size[tile.side]) {
                let own = self.module.read(seat[tile.side]);
                let quad = self.scaled(own, 1, first);
                let target = self.index_of(tile, quad);
                let offsets = Vec::from_iter((0..tile.in_a_quad).map(|at| {
                    let index = self.scaled(quad, tile.in_a_quad, at);
                    let offset = self.element(table, index);
                    self.kept(offset, block)
                }));
                duties.push(Duty { tile, target: self.kept(target, block), offsets });
            }
        }
        duties
    }

    /// The loads come before the first barrier, so that they are under way while others finish the last round.
    pub(super) fn fill(&mut self, tiles: &'a [Tile], duties: Vec<Duty<'a>>, body: &mut Block) {
        if tiles.is_empty() {
            return;
        }
        self.block(&[], tiles.iter().map(|tile| tile.base).collect(), body);
        let (array, mut stores) = (self.memory().array, Block::new());
        for Duty { tile, target, offsets } in duties {
            let loads = Vec::from_iter(offsets.into_iter().map(|offset| {
                let base = self.read(tile.base);
                let index = self.module.binary(base, BinaryOp::Add, offset);
                self.element(tile.buffer, index)
            }));
            let quad = match loads[..] {
                [whole] => whole,
                _ => self.module.add(ExprKind::Apply(Operation::Construct), loads, Type::VEC4, 0..0),
            };
            let (target, quad) = (self.element(array, target), self.kept(quad, body));
            stores.push(self.module.assign(target, None, quad));
        }
        body.extend([StmtKind::Barrier.into()].into_iter().chain(stores).chain([StmtKind::Barrier.into()]));
        let memory = self.memory();
        (memory.tiles, memory.read) = (tiles, FxHashMap::default());
    }

    /// What the load at this place among a tile's has given.
    pub(super) fn staged(&mut self, number: usize, place: usize, block: &mut Block) -> ExprId {
        let SharedMemory { array, tiles, .. } = *self.memory();
        let (tile, quad) = (&tiles[number], place / tiles[number].in_a_quad);
        let variable = self.memory().read.get(&(number, quad)).copied().unwrap_or_else(|| {
            let quad = self.module.int(quad);
            let index = self.index_of(tile, quad);
            let value = self.element(array, index);
            self.declare(value, block)
        });
        self.memory().read.insert((number, quad), variable);
        let whole = self.module.read(variable);
        if tile.in_a_quad == 1 { whole } else { self.module.part(whole, place % tile.in_a_quad) }
    }

    /// In the invocation's own copy of the tile. Neighbours in a row reach the same quad or neighbouring ones.
    fn index_of(&mut self, tile: &Tile, quad: ExprId) -> ExprId {
        let SharedMemory { team, seat, .. } = *self.memory();
        let copy = self.module.read(seat[1 - tile.side]);
        let (slow, stride, fast) = if tile.side == 0 { (copy, tile.quads(), quad) } else { (quad, team.size[0], copy) };
        let first = self.scaled(slow, stride, tile.start);
        self.module.binary(first, BinaryOp::Add, fast)
    }

    /// `value * factor + constant`
    fn scaled(&mut self, value: ExprId, factor: usize, constant: usize) -> ExprId {
        let steps = [(BinaryOp::Multiply, factor, 1), (BinaryOp::Add, constant, 0)];
        steps.into_iter().filter(|&(_, by, neutral)| by != neutral).fold(value, |value, (op, by, _)| {
            let by = self.module.int(by);
            self.module.binary(value, op, by)
        })
    }
}
