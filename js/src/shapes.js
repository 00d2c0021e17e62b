import fc from 'fast-check';
import {GlcError, describe, isError} from './error.js';
import {invoke} from './invoke.js';
import {TEST_OPTIONS, givenOptions} from './options.js';

/** @import {Diagnostic} from './error.js' */

/**
 * @typedef {object} ShapeOptions
 * @property {number | [number, number]} [rank] One, or the least and the greatest. By default 1 to 4.
 * @property {number} [maxSize] Of an axis. By default 17.
 * @property {number} [maxElements] Of a shape. By default 4,096.
 * @property {number} [runs] How many shapes to try. By default 100.
 * @property {number} [seed] Repeats the shapes and the values of an earlier call.
 * @property {string[]} [deny] The codes of warnings that count as failures, such as `dirty-padding`.
 */

const MAX_RANK = 6;
/** A packed block is 2x2, so these end inside, on and just past the first and second. */
const EDGE_SIZES = [1, 2, 3, 4, 5];
const MOST_SWEPT = 200;
/** With this few elements a fault often hides behind lucky values, so several sets are drawn. */
const FEW_ELEMENTS = 8;
const DRAWS_FOR_FEW = 8;
const VALUE_KEYS = ['data', 'fill', 'range', 'random', 'file'];

/** A program failed for some shape. */
export class ShapeError extends GlcError {
  /**
   * @param {number[]} shape
   * @param {number} seed
   * @param {Diagnostic[]} faults
   * @param {any} [cause] What was thrown, if that ended the search.
   */
  constructor(shape, seed, faults, cause) {
    super(cause?.status ?? (cause instanceof GlcError ? null : 1), cause?.diagnostics ?? faults);
    this.name = 'ShapeError';
    const summary = `the ${cause ? '' : 'smallest '}shape that fails is [${shape.join(', ')}]; repeat this with {seed: ${seed}}`;
    this.message = `${summary}\n\n${cause ? cause.message ?? cause : describe(faults)}`;
    // Test runners print the stack, which began with the message as it was.
    Error.captureStackTrace(this, ShapeError);
    if (cause) this.cause = cause;
    this.shape = shape;
    this.seed = seed;
  }
}

/** @param {number[]} shape */
const sizeOf = shape => shape.reduce((product, size) => product * size, 1);

/**
 * Every shape of a rank that has just so many elements.
 * @param {number} elements
 * @param {number} rank
 * @param {number} maxSize
 * @returns {Generator<number[]>}
 */
function* factorings(elements, rank, maxSize) {
  if (rank === 0 && elements === 1) yield [];
  for (let size = 1; rank > 0 && size <= Math.min(elements, maxSize); size++) {
    if (elements % size === 0) for (const rest of factorings(elements / size, rank - 1, maxSize)) yield [size, ...rest];
  }
}

/**
 * The shapes up to `limit`, by their number of elements and then their rank.
 * @param {number[]} limit
 * @param {number[]} ranks
 * @param {number} maxSize
 */
function* shapesBelow(limit, ranks, maxSize) {
  for (let elements = 1; elements <= sizeOf(limit); elements++) {
    for (const shape of ranks.flatMap(rank => [...factorings(elements, rank, maxSize)])) {
      if (String(shape) === String(limit)) return;
      yield shape;
    }
  }
}

/**
 * Random values for each input that has none. One with no shape either takes the shape that is tried.
 * @param {any} program
 * @param {number[]} shape
 * @param {number} seed
 * @param {number} draw
 */
function randomInputs(program, shape, seed, draw) {
  const names = new Set([...program.variableNames ?? [], ...Object.keys(program.inputs ?? {})]);
  return Object.fromEntries([...names].flatMap((name, at) => {
    const given = program.inputs?.[name] ?? {};
    const isWithoutValues = typeof given === 'object' && !('length' in given || 'dataSync' in given || VALUE_KEYS.some(key => key in given));
    const range = (given.dtype ?? 'float32') === 'float32' ? {min: -1, max: 1} : {};
    return isWithoutValues ? [[name, {shape, ...given, random: {seed: (seed >>> 0) + draw * names.size + at, ...range}}]] : [];
  }));
}

/**
 * Tests the programs that `make` gives for many shapes, under the sanitizer, against their `reference` or `expected`.
 * It rejects with a {@link ShapeError} for the smallest shape that fails.
 * @param {(shape: number[]) => object | object[] | undefined | Promise<object | object[] | undefined>} make
 *   It gives nothing for a shape that does not apply.
 * @param {ShapeOptions & import('./options.js').TestOptions} [options]
 * @returns {Promise<{shapes: number[][], seed: number}>} The shapes that were tested.
 */
export async function testShapes(make, options = {}) {
  const {rank = [1, 4], maxSize = 17, maxElements = 4096, runs = 100, seed = Math.floor(Math.random() * 2 ** 31), deny = [], ...rest} = options;
  // `allow` takes the same codes, and glc refuses one that it does not know.
  if (deny.length > 0) await invoke({words: ['check'], options: ['allow']}, {outputShape: [], userCode: 'void main() {}'}, {allow: deny});
  const testOptions = {sanitize: true, ...Object.fromEntries(givenOptions(rest, TEST_OPTIONS))};
  const [minLength, maxLength] = typeof rank === 'number' ? [rank, rank] : rank;
  if (typeof make !== 'function') throw new TypeError('testShapes needs a function from a shape to a program');
  if (![minLength, maxLength - minLength, MAX_RANK - maxLength].every(gap => Number.isInteger(gap) && gap >= 0)) {
    throw new RangeError(`rank must be from 0 to ${MAX_RANK}, or a rising pair of such`);
  }
  for (const [name, value] of Object.entries({maxSize, maxElements, runs})) {
    if (!Number.isInteger(value) || value < 1) throw new RangeError(`${name} must be a whole number from 1 up`);
  }
  if (!Number.isInteger(seed)) throw new RangeError('seed must be a whole number');

  /** @param {Diagnostic} found */
  const isFault = found => isError(found) || deny.includes(found.code);
  /**
   * @param {number[]} shape
   * @param {(found: Diagnostic) => boolean} locates
   */
  async function faultsOf(shape, locates) {
    try {
      const programs = [await make([...shape]) ?? []].flat();
      const command = {words: ['test'], options: TEST_OPTIONS, highestStatus: 1, locates};
      for (const program of programs) {
        const draws = sizeOf(shape) <= FEW_ELEMENTS ? DRAWS_FOR_FEW : 1;
        for (let draw = 0; draw < draws; draw++) {
          const random = randomInputs(program, shape, seed, draw);
          const {diagnostics} = await invoke(command, program, {...testOptions, inputs: {...random, ...rest.inputs}});
          if (diagnostics.some(isFault)) return diagnostics.filter(isFault);
          if (Object.keys(random).length === 0) break;
        }
      }
      return programs.length > 0 ? [] : undefined;
    } catch (cause) {
      throw new ShapeError(shape, seed, [], cause);
    }
  }

  /** @type {Map<string, {shape: number[], faults: Diagnostic[] | undefined}>} */
  const tried = new Map();
  /** @param {number[]} shape */
  async function fails(shape) {
    const key = String(shape);
    if (!tried.has(key)) tried.set(key, {shape, faults: await faultsOf(shape, () => false)});
    return Boolean(tried.get(key)?.faults?.length);
  }

  const ranks = Array.from({length: maxLength - minLength + 1}, (_, at) => minLength + at);
  const found = await search(fails, {ranks, maxSize, maxElements, runs, seed});
  if (found) {
    const located = await faultsOf(found, isFault);
    throw new ShapeError(found, seed, located?.length ? located : tried.get(String(found))?.faults ?? []);
  }
  const shapes = [...tried.values()].filter(({faults}) => faults).map(({shape}) => shape);
  if (shapes.length === 0) throw new TypeError(`the function gave no program for any of ${tried.size} shapes`);
  return {shapes, seed};
}

/**
 * The smallest shape that fails, if one is found.
 * @param {(shape: number[]) => Promise<boolean>} fails
 * @param {{ranks: number[], maxSize: number, maxElements: number, runs: number, seed: number}} bounds
 */
async function search(fails, {ranks, maxSize, maxElements, runs, seed}) {
  /** @param {number[]} sizes */
  const fitted = sizes => {
    const shape = [...sizes];
    // The leading axes give way, since the last two are the ones that are packed.
    for (let axis = 0; sizeOf(shape) > maxElements; axis++) shape[axis] = Math.max(1, Math.floor(maxElements / sizeOf(shape.slice(axis + 1))));
    return shape;
  };
  const edges = EDGE_SIZES.filter(size => size <= maxSize);
  const size = fc.oneof({withCrossShrink: true}, fc.constantFrom(...edges), fc.integer({min: 1, max: maxSize}));
  const sizes = fc.array(size, {minLength: ranks[0], maxLength: ranks.at(-1)});
  const cubes = edges.slice(0, 3).flatMap(edge => ranks.map(rank => /** @type {[number[]]} */ ([Array(rank).fill(edge)])));

  // fast-check would shrink what is thrown, but wrong usage or a timeout must end the search.
  /** @type {unknown} */
  let thrown;
  const holds = async (/** @type {number[]} */ drawn) => Boolean(thrown) || !await fails(fitted(drawn)).catch(error => thrown = error);
  const {counterexample} = await fc.check(fc.asyncProperty(sizes, holds), {seed, numRuns: runs, examples: cubes.slice(0, runs >> 1)});
  if (thrown) throw thrown;
  if (!counterexample) return undefined;

  // Shrinking stops at a local minimum, as where only odd sizes fail.
  const shrunk = fitted(counterexample[0]);
  let swept = 0;
  for (const shape of shapesBelow(shrunk, ranks, maxSize)) {
    if (swept++ === MOST_SWEPT) break;
    if (await fails(shape)) return shape;
  }
  return shrunk;
}
