import {programText} from './serialize.js';

/**
 * @typedef {object} Recording
 * @property {() => void} stop Leaves the backend as it was.
 * @property {() => Record<string, string>} files The text of each program file so far, by its name.
 * @property {(folder: FileSystemDirectoryHandle) => Promise<void>} save Writes them, as into `await showDirectoryPicker()`.
 * @property {{name: string, reason: string}[]} skipped The kernels that were launched but not recorded.
 */

/** @typedef {{dataId: object, shape: number[], dtype: string}} TensorInfo */

/** @param {number[]} shape */
const sizeOf = shape => shape.reduce((product, size) => product * size, 1);

/**
 * Why a launch's tensors do not determine its result, or are too large to keep.
 * @param {any} program
 * @param {TensorInfo[]} inputs
 * @param {number} maxElements
 */
function reasonToSkip(program, inputs, maxElements) {
  const sizes = [program.outputShape, ...inputs.map(({shape}) => shape)].map(sizeOf);
  const code = program.userCode.replace(/\/\/.*|\/\*[^]*?\*\//g, '');
  const bypassesHelpers = /\btexture(2D)?\(/.test(code) && /\b(gl_FragColor|outputColor)\b/.test(code);
  if (program.outPackingScheme === 0 || program.outTexUsage || bypassesHelpers) return 'it works on textures, not tensors';
  if (/\brandom\(/.test(code)) return 'its result is random';
  if (sizes.includes(0)) return 'a tensor is empty';
  return Math.max(...sizes) > maxElements ? `a tensor has more than ${maxElements} elements` : undefined;
}

/**
 * A tensor's values. `readSync` would cache them under a shape that some ops change for a moment.
 * @param {any} backend
 * @param {TensorInfo} tensor
 */
function valuesOf(backend, {dataId, shape, dtype}) {
  const {texture, slice} = backend.texData.get(dataId);
  const values = texture && !slice ? backend.getValuesFromTexture(dataId) : backend.readSync(dataId);
  return Array.from(values.slice(0, sizeOf(shape)), value => (dtype === 'float32' ? shortest(value) : Math.round(value) | 0));
}

/**
 * The shortest number that is the same float32.
 * @param {number} value
 */
function shortest(value) {
  const candidates = [6, 7, 8].map(digits => Number(value.toPrecision(digits)));
  return candidates.find(candidate => Object.is(Math.fround(candidate), value)) ?? value;
}

/**
 * Records each distinct kernel that a TensorFlow.js WebGL backend launches, with its inputs and
 * its result, as a program file for `glc test`. Every new kernel waits for the GPU, so it is slow.
 * @param {unknown} webglBackend `tf.backend()`
 * @param {{maxElements?: number}} [options] Larger tensors would pass the limit on a program file's size.
 * @returns {Recording}
 */
export function record(webglBackend, {maxElements = 500_000} = {}) {
  const backend = /** @type {any} */ (webglBackend);
  const launch = backend?.runWebGLProgram;
  if (typeof launch !== 'function') throw new TypeError("record needs TensorFlow.js's WebGL backend");
  /** @type {Record<string, string>} */
  const files = {};
  /** @type {Recording['skipped']} */
  const skipped = [];
  const seen = new Set();
  // The backend launches kernels of its own to pack, reshape and download.
  let isBusy = false;

  /**
   * @param {any} program
   * @param {TensorInfo[]} inputs
   * @param {string} outputDtype
   * @param {ArrayLike<number>[] | undefined} uniformValues
   * @param {unknown[]} rest
   */
  function launchAndNote(program, inputs, outputDtype, uniformValues, rest) {
    const {variableNames, outputShape, customUniforms = [], packedInputs, packedOutput, enableShapeUniforms, userCode} = program;
    const identity = JSON.stringify([userCode, outputShape, outputDtype, inputs.map(({shape}) => shape), uniformValues]);
    const isNew = !seen.has(identity);
    seen.add(identity);
    const name = `${String(seen.size).padStart(3, '0')}-${program.constructor.name.replace(/\W/g, '')}`;
    const reason = isNew && reasonToSkip(program, inputs, maxElements);
    if (reason) skipped.push({name, reason});
    const output = launch.call(backend, program, inputs, outputDtype, uniformValues, ...rest);
    if (!isNew || reason) return output;

    // A cast shares its source's storage, so the values say more about an input than its dtype does.
    const tensors = inputs.map((input, at) => [variableNames[at], {shape: input.shape, dtype: 'float32', data: valuesOf(backend, {...input, dtype: 'float32'})}]);
    const uniforms = customUniforms.map((/** @type {{name: string, type: string}} */ {name, type}, /** @type {number} */ at) =>
      [name, uniformValues?.[at] && Array.from(uniformValues[at], value => (type.startsWith('i') ? value | 0 : value))]);
    files[`${name}.json`] = programText({
      targets: [backend.gpgpu.gl.RGBA32F ? 'webgl2' : 'webgl1'],
      variableNames, outputShape, outputDtype, customUniforms, packedInputs, packedOutput, enableShapeUniforms, userCode,
      inputs: Object.fromEntries(tensors),
      uniforms: Object.fromEntries(uniforms),
      expected: {data: valuesOf(backend, output)},
    });
    return output;
  }

  backend.runWebGLProgram = (/** @type {any} */ program, /** @type {TensorInfo[]} */ inputs, /** @type {any[]} */ ...rest) => {
    if (isBusy) return launch.call(backend, program, inputs, ...rest);
    isBusy = true;
    try {
      return launchAndNote(program, inputs, rest[0], rest[1], rest.slice(2));
    } finally {
      isBusy = false;
    }
  };

  return {
    skipped,
    files: () => ({...files}),
    stop() {
      backend.runWebGLProgram = launch;
    },
    async save(folder) {
      for (const [name, text] of Object.entries(files)) {
        const file = await (await folder.getFileHandle(name, {create: true})).createWritable();
        await file.write(text);
        await file.close();
      }
    },
  };
}
