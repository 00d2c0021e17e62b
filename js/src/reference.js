/** @import {Parcel} from './parcel.js' */

/**
 * Computes on the CPU what a program should give, flat and in row-major order.
 * A uniform of one number is a number, and any other is an array.
 * @callback Reference
 * @param {Record<string, {shape: number[], data: Float32Array | Int32Array | Uint8Array}>} inputs
 * @param {Record<string, any>} uniforms
 * @returns {ArrayLike<number | boolean> | Promise<ArrayLike<number | boolean>>}
 */

/**
 * @param {any} program
 * @returns {[string, any][]}
 */
const casesOf = ({cases}) => (Array.isArray(cases) ? cases.map(own => [own?.name, own]) : Object.entries(cases ?? {}));

/**
 * Whether it or one of its cases has one.
 * @param {any} program
 */
export const hasReference = program => [program, ...casesOf(program).map(([, own]) => own)].some(it => typeof it?.reference === 'function');

/**
 * Answers glc's question for the result of a program's `reference`. It never rejects.
 * @param {any} program
 * @param {Parcel} question
 * @returns {Promise<Parcel>}
 */
export async function answer(program, {message, arrays}) {
  try {
    const own = casesOf(program).find(([name]) => name === message.case)?.[1];
    /** @type {{reference: Reference} | undefined} */
    const holder = [own, program].find(it => typeof it?.reference === 'function');
    if (!holder) return {message: {}, arrays: []};
    const inputs = Object.entries(message.inputs).map(([name, {shape, array}]) => [name, {shape, data: arrays[array]}]);
    const uniforms = Object.entries(message.uniforms).map(([name, all]) => [name, all.length === 1 ? Number(all[0]) : all.map(Number)]);
    const result = await holder.reference(Object.fromEntries(inputs), Object.fromEntries(uniforms));
    const values = typeof result === 'number' ? [result] : result;
    if (!Array.isArray(values) && !ArrayBuffer.isView(values)) throw new TypeError('it must return an array of numbers');
    const stray = Array.prototype.findIndex.call(values, value => typeof value !== 'number' && typeof value !== 'boolean');
    if (stray >= 0) throw new TypeError(`it must return a flat array of numbers, and element ${stray} is no number`);
    return {message: {}, arrays: [Float64Array.from(/** @type {number[]} */ (values))]};
  } catch (error) {
    return failure(error);
  }
}

/**
 * @param {any} error
 * @returns {Parcel}
 */
export function failure(error) {
  return {message: {error: String(error), stack: String(error?.stack ?? ''), help: typeof error?.help === 'string' ? error.help : null}, arrays: []};
}
