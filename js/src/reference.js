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
 * Answers glc's question for the result of a program's `reference`. It never rejects.
 * @param {{reference: Reference}} program
 * @param {Parcel} question
 * @returns {Promise<Parcel>}
 */
export async function answer(program, {message, arrays}) {
  try {
    const inputs = Object.entries(message.inputs).map(([name, {shape, array}]) => [name, {shape, data: arrays[array]}]);
    const uniforms = Object.entries(message.uniforms).map(([name, all]) => [name, all.length === 1 ? Number(all[0]) : all.map(Number)]);
    const result = await program.reference(Object.fromEntries(inputs), Object.fromEntries(uniforms));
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
