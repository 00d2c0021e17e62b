/**
 * @typedef {{name: string, input?: string, shape: number[], dtype: 'float32' | 'int32' | 'bool',
 *   packed: boolean, width: number, height: number, format: string}} Texture
 * @typedef {{name: string, type: string, arrayLength: number | null, value: (number | string)[] | null}} Uniform
 * @typedef {{fragmentShader: string[], samplers: {name: string, texture: string}[], uniforms: Uniform[],
 *   output: string, repeat?: {times: number, feedback: string, spare: string, conversion: Step | null}}} Step
 * @typedef {{target: string, result: string, vertexShader: string[], attribute: {name: string, values: number[]},
 *   textures: Texture[], steps: Step[]}} Manifest
 */

/** @param {number[]} shape */
const sizeOf = shape => shape.reduce((product, size) => product * size, 1);

/**
 * Calls `visit` with each element's row-major index and its place among texels of `channels` values.
 * @param {Texture} texture
 * @param {number} channels
 * @param {(index: number, slot: number) => void} visit
 */
function forEachSlot({shape, packed}, channels, visit) {
  const [rows, columns] = [1, 1, ...shape].slice(-2);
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
 * The bits of the nearest half float.
 * @param {number} value
 */
function toHalf(value) {
  const exponent = Math.max(Math.floor(Math.log2(Math.abs(value))), -14);
  const scaled = Math.abs(value) * 2 ** (10 - exponent);
  const rounded = scaled % 1 === 0.5 ? 2 * Math.round(scaled / 2) : Math.round(scaled);
  const bits = exponent > 15 ? 0x7c00 : ((exponent + 14) << 10) + rounded;
  return Number.isNaN(value) ? 0x7e00 : bits | (value < 0 || Object.is(value, -0) ? 0x8000 : 0);
}

/**
 * The arguments of `texImage2D` for a texture, with the extensions that it needs turned on.
 * @param {WebGL2RenderingContext} gl
 * @param {Texture} texture
 */
function formatOf(gl, {format}) {
  /** @param {string[]} names */
  const need = (...names) => names.map(name => gl.getExtension(name)).find(Boolean) ?? fail(`${names[0]} is missing`);
  const isHalf = format.endsWith('16F');
  if (gl.RGBA32F) {
    need('EXT_color_buffer_float', ...(isHalf ? ['EXT_color_buffer_half_float'] : []));
    const channels = format.startsWith('RGBA') ? 4 : 1;
    const internal = gl[/** @type {'R32F'} */ (format)];
    return {channels, internal, layout: channels === 4 ? gl.RGBA : gl.RED, type: isHalf ? gl.HALF_FLOAT : gl.FLOAT, isHalf};
  }
  const type = isHalf ? need('OES_texture_half_float').HALF_FLOAT_OES : need('OES_texture_float') && gl.FLOAT;
  gl.getExtension(isHalf ? 'EXT_color_buffer_half_float' : 'WEBGL_color_buffer_float');
  return {channels: 4, internal: gl.RGBA, layout: gl.RGBA, type, isHalf};
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  throw new Error(`glc kernel: ${message}`);
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {WebGLUniformLocation | null} location
 * @param {Uniform} uniform
 * @param {number | ArrayLike<number> | undefined} given
 */
function setUniform(gl, location, {name, type, arrayLength, value}, given) {
  const values = Array.from(typeof given === 'number' ? [given] : given ?? value ?? fail(`${name} has no value`), Number);
  const [size = '1', rows = type.startsWith('mat') ? size : '1'] = type.match(/\d/g) ?? [];
  const count = Number(size) * Number(rows) * (arrayLength ?? 1);
  if (values.length !== count) fail(`${name} takes ${count} numbers, not ${values.length}`);
  if (type.startsWith('mat')) {
    gl[/** @type {'uniformMatrix2fv'} */ (`uniformMatrix${type.slice(3)}fv`)](location, false, values);
  } else {
    const kind = /^(float|vec)/.test(type) ? 'f' : type.startsWith('u') ? 'ui' : 'i';
    gl[/** @type {'uniform1fv'} */ (`uniform${size}${kind}v`)](location, values);
  }
}

/**
 * Undoes each setting by which another user of the context would change uploads, draws or read-back.
 * @param {WebGL2RenderingContext} gl
 */
function resetState(gl) {
  for (const test of [gl.BLEND, gl.CULL_FACE, gl.DEPTH_TEST, gl.DITHER, gl.SCISSOR_TEST, gl.STENCIL_TEST]) gl.disable(test);
  for (const change of [gl.UNPACK_FLIP_Y_WEBGL, gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL]) gl.pixelStorei(change, false);
  gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
  gl.colorMask(true, true, true, true);
  gl.clearColor(0, 0, 0, 0);
  if (!gl.RGBA32F) return;
  gl.disable(gl.RASTERIZER_DISCARD);
  for (const target of [gl.PIXEL_PACK_BUFFER, gl.PIXEL_UNPACK_BUFFER]) gl.bindBuffer(target, null);
  for (const offset of [gl.PACK_ROW_LENGTH, gl.PACK_SKIP_ROWS, gl.PACK_SKIP_PIXELS]) gl.pixelStorei(offset, 0);
  for (const offset of [gl.UNPACK_ROW_LENGTH, gl.UNPACK_SKIP_ROWS, gl.UNPACK_SKIP_PIXELS]) gl.pixelStorei(offset, 0);
}

/**
 * A vertex array, which shields a kernel from others' attributes. WebGL 1 has them as an extension.
 * @param {WebGL2RenderingContext} gl
 */
function createVertexArray(gl) {
  const old = gl.RGBA32F ? null : gl.getExtension('OES_vertex_array_object');
  const array = old?.createVertexArrayOES() ?? gl.createVertexArray?.();
  /** @param {WebGLVertexArrayObject | null} bound */
  const bind = bound => (old ? old.bindVertexArrayOES(bound) : gl.bindVertexArray?.(bound));
  const dispose = () => (old ? old.deleteVertexArrayOES(array) : gl.deleteVertexArray?.(array));
  return {bind: () => bind(array), unbind: () => bind(null), dispose};
}

/**
 * @param {WebGL2RenderingContext} gl A WebGL 1 context will do for a WebGL 1 program.
 * @param {Manifest} manifest
 */
export function load(gl, {target, result, vertexShader, attribute, textures, steps}) {
  if (target === 'webgl2' && !gl.RGBA32F) fail('it needs a WebGL 2 context');
  /** @type {(() => void)[]} */
  const cleanups = [];
  let isDisposed = false;
  const dispose = () => {
    isDisposed = true;
    cleanups.splice(0).forEach(cleanup => cleanup());
  };

  /** @param {Step} step */
  function link({fragmentShader}) {
    const program = gl.createProgram();
    cleanups.push(() => gl.deleteProgram(program));
    for (const [kind, lines] of /** @type {const} */ ([[gl.VERTEX_SHADER, vertexShader], [gl.FRAGMENT_SHADER, fragmentShader]])) {
      const shader = gl.createShader(kind) ?? fail('the context is lost');
      gl.shaderSource(shader, lines.join('\n') + '\n');
      gl.compileShader(shader);
      gl.attachShader(program, shader);
      gl.deleteShader(shader);
      if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) fail(gl.getShaderInfoLog(shader) ?? 'the context is lost');
    }
    gl.bindAttribLocation(program, 0, attribute.name);
    gl.linkProgram(program);
    return gl.getProgramParameter(program, gl.LINK_STATUS) ? program : fail(gl.getProgramInfoLog(program) ?? 'the context is lost');
  }

  /** @param {Texture} texture */
  function allocate(texture) {
    const [format, handle] = [formatOf(gl, texture), gl.createTexture()];
    cleanups.push(() => gl.deleteTexture(handle));
    if (Math.max(texture.width, texture.height) > gl.getParameter(gl.MAX_TEXTURE_SIZE)) fail(`${texture.name} is too large`);
    gl.bindTexture(gl.TEXTURE_2D, handle);
    gl.texImage2D(gl.TEXTURE_2D, 0, format.internal, texture.width, texture.height, 0, format.layout, format.type, null);
    for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
    for (const wrap of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, wrap, gl.CLAMP_TO_EDGE);
    return {...texture, ...format, handle};
  }

  /** @type {Map<Step, WebGLProgram>} */
  const programs = new Map();
  /** @type {Record<string, ReturnType<typeof allocate>>} */
  const stores = Object.create(null);
  const [framebuffer, corners, vertices] = [gl.createFramebuffer(), gl.createBuffer(), createVertexArray(gl)];
  cleanups.push(() => gl.deleteFramebuffer(framebuffer), () => gl.deleteBuffer(corners), vertices.dispose);
  resetState(gl);
  try {
    for (const step of steps.flatMap(step => [step, step.repeat?.conversion ?? []].flat())) programs.set(step, link(step));
    for (const texture of textures) stores[texture.name] = allocate(texture);
  } catch (error) {
    dispose();
    throw error;
  }
  gl.bindBuffer(gl.ARRAY_BUFFER, corners);
  gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(attribute.values), gl.STATIC_DRAW);

  function claimContext() {
    resetState(gl);
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    vertices.bind();
    gl.bindBuffer(gl.ARRAY_BUFFER, corners);
    gl.enableVertexAttribArray(0);
    gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
  }

  /**
   * @param {ReturnType<typeof allocate>} store
   * @param {ArrayLike<number> | undefined} values
   */
  function upload(store, values) {
    if (values?.length !== sizeOf(store.shape)) fail(`${store.input} takes ${sizeOf(store.shape)} values, not ${values?.length}`);
    const texels = new Float32Array(store.width * store.height * store.channels);
    forEachSlot(store, store.channels, (index, slot) => texels[slot] = values[index]);
    gl.bindTexture(gl.TEXTURE_2D, store.handle);
    const pixels = store.isHalf ? Uint16Array.from(texels, toHalf) : texels;
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, store.width, store.height, store.layout, store.type, pixels);
  }

  /**
   * @param {Step} step
   * @param {Record<string, number | ArrayLike<number>>} uniforms
   * @param {string} [feedback] The sampler that reads the repeat's spare texture this time.
   */
  function draw(step, uniforms, feedback) {
    const [program, output] = [/** @type {WebGLProgram} */ (programs.get(step)), stores[step.output]];
    gl.useProgram(program);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, output.handle, 0);
    if (gl.checkFramebufferStatus(gl.FRAMEBUFFER) !== gl.FRAMEBUFFER_COMPLETE) fail(`cannot draw into ${output.format}`);
    step.samplers.forEach(({name, texture}, unit) => {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindSampler?.(unit, null);
      gl.bindTexture(gl.TEXTURE_2D, stores[name === feedback && step.repeat ? step.repeat.spare : texture].handle);
      gl.uniform1i(gl.getUniformLocation(program, name), unit);
    });
    for (const uniform of step.uniforms) {
      const given = Object.hasOwn(uniforms, uniform.name) ? uniforms[uniform.name] : undefined;
      setUniform(gl, gl.getUniformLocation(program, uniform.name), uniform, given);
    }
    gl.viewport(0, 0, output.width, output.height);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
  }

  /** Reads the texture that was drawn last. */
  function download() {
    const store = stores[result];
    const texels = new Float32Array(store.width * store.height * 4);
    const values = new {float32: Float32Array, int32: Int32Array, bool: Uint8Array}[store.dtype](sizeOf(store.shape));
    if (values.length > 0) gl.readPixels(0, 0, store.width, store.height, gl.RGBA, gl.FLOAT, texels);
    forEachSlot(store, 4, (index, slot) => values[index] = store.dtype === 'float32' ? texels[slot] : Math.round(texels[slot]));
    return values;
  }

  /**
   * @param {Record<string, ArrayLike<number>>} inputs
   * @param {Record<string, number | ArrayLike<number>>} uniforms
   */
  function run(inputs = {}, uniforms = {}) {
    if (isDisposed) fail('it has been disposed');
    // An error that is already there is not this run's.
    while (gl.getError() !== gl.NO_ERROR && !gl.isContextLost());
    claimContext();
    for (const store of Object.values(stores)) {
      if (store.input) upload(store, inputs[store.input]);
    }
    for (const step of steps) {
      draw(step, uniforms);
      for (let done = 1; step.repeat && done < step.repeat.times; done++) {
        const {conversion, spare, feedback} = step.repeat;
        if (conversion) draw(conversion, {});
        else [stores[spare].handle, stores[step.output].handle] = [stores[step.output].handle, stores[spare].handle];
        draw(step, uniforms, feedback);
      }
    }
    const values = download();
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    vertices.unbind();
    const error = gl.isContextLost() ? gl.CONTEXT_LOST_WEBGL : gl.getError();
    return error === gl.NO_ERROR ? values : fail(`WebGL error 0x${error.toString(16)}`);
  }

  return {outputShape: stores[result].shape, run, dispose};
}
