/**
 * What the modules for WebGL and for WebGPU share: how tensors are laid out, and what `run` accepts.
 * @typedef {{name: string, input?: string, shape: number[], dtype: 'float32' | 'int32' | 'bool', packed: boolean}} Tensor
 * @typedef {{name: string, type: string, arrayLength: number | null, value: (number | string)[] | null}} Uniform
 * @typedef {Record<string, number | ArrayLike<number>>} UniformValues
 * @typedef {{inputs: string[], uniforms: string[]}} Names
 */

/**
 * @param {string} reason
 * @param {ErrorOptions} [options]
 * @returns {never}
 */
export function refuse(reason, options) {
  throw new Error(`glc kernel: ${reason}`, options);
}

/** @param {number[]} shape */
export const sizeOf = shape => shape.reduce((product, size) => product * size, 1);

/**
 * The rows and columns of the matrices that packing cuts into 2x2 blocks.
 * @param {number[]} shape
 */
export const matrixOf = shape => [1, 1, ...shape].slice(-2);

/**
 * Calls `visit` with each element's row-major index and its place among texels of `channels` values.
 * @param {Tensor} tensor
 * @param {number} channels
 * @param {(index: number, slot: number) => void} visit
 */
export function forEachSlot({shape, packed}, channels, visit) {
  const [rows, columns] = matrixOf(shape);
  for (let index = 0, size = sizeOf(shape); index < size; index += columns) {
    const row = (index / columns) % rows;
    const blockRow = Math.floor(index / columns / rows) * Math.ceil(rows / 2) + (row >> 1);
    const first = 4 * blockRow * Math.ceil(columns / 2) + 2 * (row % 2);
    for (let column = 0; column < columns; column++) {
      visit(index + column, packed ? first + 4 * (column >> 1) + (column % 2) : (index + column) * channels);
    }
  }
}

/**
 * A tensor's elements in row-major order, in the array for its type.
 * @param {Tensor} tensor
 * @param {number} channels
 * @param {Float32Array} texels
 */
export function elementsOf(tensor, channels, texels) {
  const values = new {float32: Float32Array, int32: Int32Array, bool: Uint8Array}[tensor.dtype](sizeOf(tensor.shape));
  forEachSlot(tensor, channels, (index, slot) => values[index] = tensor.dtype === 'float32' ? texels[slot] : Math.round(texels[slot]));
  return values;
}

/**
 * @param {string} kind
 * @param {object} given
 * @param {string[]} names
 */
export function refuseUnknown(kind, given, names) {
  if (typeof given !== 'object' || !given || Symbol.iterator in given) refuse(`${kind}s go by name in a plain object`);
  const unknown = Object.keys(given).find(name => !names.includes(name));
  if (unknown !== undefined) refuse(`no ${kind} is named ${unknown}; it has ${names.join(', ') || 'none'}`);
}

/**
 * @param {Tensor} tensor
 * @param {ArrayLike<number> | undefined} values
 */
export function checkedArray({input, shape}, values) {
  if (values?.length === undefined) refuse(`${input} takes an array of ${sizeOf(shape)} values, but got ${values?.constructor?.name ?? 'none'}`);
  if (values.length !== sizeOf(shape)) refuse(`${input} takes ${sizeOf(shape)} values, not ${values.length}`);
  return values;
}

/**
 * A uniform's numbers, which are the built-in ones unless `given` has its name, and its type. A vector is one column.
 * @param {Uniform} uniform
 * @param {UniformValues} given
 * @returns {{values: number[], kind: 'f' | 'i' | 'ui', columns: number, rows: number}}
 */
export function resolveUniform({name, type, arrayLength, value}, given) {
  const own = Object.hasOwn(given, name) ? given[name] : undefined;
  const values = Array.from(typeof own === 'number' ? [own] : own ?? value ?? refuse(`${name} has no value`), Number);
  const [size = 1, height = size] = type.match(/\d/g)?.map(Number) ?? [];
  const [columns, rows] = type.startsWith('mat') ? [size, height] : [1, size];
  const count = columns * rows * (arrayLength ?? 1);
  if (values.length !== count) refuse(`${name} takes ${count} numbers, not ${values.length}`);
  return {values, kind: /^(float|vec|mat)/.test(type) ? 'f' : type.startsWith('u') ? 'ui' : 'i', columns, rows};
}
