import {checkedArray, elementsOf, forEachSlot, refuseUnknown, resolveUniform} from './common.js';
import {checkErrors, compile, createTexture, fail, forgetErrors, formatOf, link, longestSide, toHalf, unlessLost, writeUniform} from './gl.js';

/**
 * @typedef {import('./common.js').Tensor & {width: number, height: number, format: string}} Texture
 * @typedef {import('./common.js').Uniform} Uniform
 * @typedef {{fragmentShader: string[], samplers: {name: string, texture: string}[], uniforms: Uniform[],
 *   output: string, repeat?: {times: number, feedback: string, spare: string, conversion: Step | null}}} Step
 * @typedef {{result: string, textures: Texture[], steps: Step[]}} Layout
 * @typedef {Layout & {target: string, vertexShader: string[], attribute: {name: string, values: number[]},
 *   names: import('./common.js').Names, fallbacks: Layout[]}} Manifest
 */

const LOST = 'the WebGL context is lost; create the kernel again once it is restored';

/**
 * Does `work`, and fails on the WebGL errors that are its own.
 * @template T
 * @param {WebGL2RenderingContext} gl
 * @param {() => T} work
 */
function checked(gl, work) {
  forgetErrors(gl);
  const result = work();
  checkErrors(gl);
  return result;
}

/**
 * The first layout whose textures the context can hold and draw into.
 * @param {WebGL2RenderingContext} gl
 * @param {Manifest} manifest
 */
function chooseLayout(gl, manifest) {
  const limit = longestSide(gl);
  /** @type {Texture | undefined} */
  let tooLarge;
  for (const layout of [manifest, ...manifest.fallbacks]) {
    tooLarge = layout.textures.find(({width, height}) => Math.max(width, height) > limit);
    if (!tooLarge) return layout;
  }
  const {name, shape, width, height} = /** @type {Texture} */ (tooLarge);
  const advice = width * height > limit ** 2
    ? `no \`--profile\` or \`--max-texture-size\` makes it fit, so split or pack the tensor`
    : `build with \`--max-texture-size ${limit}\`, or with a \`--profile\` for this device`;
  return fail(`${name} of shape [${shape}] needs a texture of ${width}x${height}, but this context's end at ${limit}; ${advice}`);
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
  // These show in `gl_FrontFacing`, `gl_FragCoord.z` and derivatives.
  gl.frontFace(gl.CCW);
  gl.depthRange(0, 1);
  gl.disable(gl.POLYGON_OFFSET_FILL);
  const clip = gl.getExtension('EXT_clip_control');
  clip?.clipControlEXT(clip.LOWER_LEFT_EXT, clip.NEGATIVE_ONE_TO_ONE_EXT);
  const polygons = gl.getExtension('WEBGL_polygon_mode');
  polygons?.polygonModeWEBGL(gl.FRONT_AND_BACK, polygons.FILL_WEBGL);
  const clamp = gl.getExtension('EXT_depth_clamp');
  if (clamp) gl.disable(clamp.DEPTH_CLAMP_EXT);
  if (!gl.RGBA32F) return;
  gl.hint(gl.FRAGMENT_SHADER_DERIVATIVE_HINT, gl.DONT_CARE);
  gl.disable(gl.RASTERIZER_DISCARD);
  // A plane that is on clips by a distance that the vertex shader never writes.
  const planes = gl.getExtension('WEBGL_clip_cull_distance');
  const planeCount = planes ? gl.getParameter(planes.MAX_CLIP_DISTANCES_WEBGL) : 0;
  for (let plane = 0; plane < planeCount; plane++) gl.disable(planes.CLIP_DISTANCE0_WEBGL + plane);
  if (gl.getParameter(gl.TRANSFORM_FEEDBACK_ACTIVE) && !gl.getParameter(gl.TRANSFORM_FEEDBACK_PAUSED)) gl.pauseTransformFeedback();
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
  // With no such array, the attributes are everyone's.
  const clear = () => {
    for (let at = gl.getParameter(gl.MAX_VERTEX_ATTRIBS) - 1; at > 0; at--) gl.disableVertexAttribArray(at);
    gl.getExtension('ANGLE_instanced_arrays')?.vertexAttribDivisorANGLE(0, 0);
  };
  return {bind: () => (array ? bind(array) : clear()), unbind: () => bind(null), dispose};
}

/**
 * @param {WebGL2RenderingContext} gl A WebGL 1 context will do for a WebGL 1 program.
 * @param {Manifest} manifest
 */
export function load(gl, manifest) {
  const wanted = manifest.target === 'webgl2' ? 'a WebGL 2 context' : 'a WebGL context';
  if (!gl) fail(`it needs ${wanted}, but got ${gl}: \`getContext\` gives null if there is none, or the canvas has another kind`);
  if (typeof gl.createShader !== 'function') fail(`it needs ${wanted}, but got ${gl.constructor?.name}`);
  if (manifest.target === 'webgl2' && !gl.RGBA32F) fail(`it needs ${wanted}; for WebGL 1, build with \`--target webgl1\``);
  return unlessLost(gl, () => prepare(gl, {...manifest, ...chooseLayout(gl, manifest)}), LOST);
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {Manifest} manifest
 */
function prepare(gl, {result, vertexShader, attribute, textures, steps, names}) {
  /** @type {(() => void)[]} */
  const cleanups = [];
  let isDisposed = false;
  const dispose = () => {
    isDisposed = true;
    cleanups.splice(0).forEach(cleanup => cleanup());
  };

  /** @param {Step} step */
  function build({fragmentShader}) {
    const program = gl.createProgram();
    cleanups.push(() => gl.deleteProgram(program));
    const vertex = compile(gl, 'vertex', vertexShader.join('\n') + '\n');
    const fragment = compile(gl, 'fragment', fragmentShader.join('\n') + '\n');
    cleanups.push(() => gl.deleteShader(vertex), () => gl.deleteShader(fragment));
    gl.bindAttribLocation(program, 0, attribute.name);
    link(gl, program, vertex, fragment);
    return program;
  }

  /** @param {Texture} texture */
  function allocate(texture) {
    const format = formatOf(gl, texture.format);
    const handle = createTexture(gl, format, texture, null);
    cleanups.push(() => gl.deleteTexture(handle));
    return {...texture, ...format, handle};
  }

  /** @type {Map<Step, WebGLProgram>} */
  const programs = new Map();
  /** @type {Record<string, ReturnType<typeof allocate>>} */
  const stores = Object.create(null);
  const [framebuffer, corners, vertices] = [gl.createFramebuffer(), gl.createBuffer(), createVertexArray(gl)];
  cleanups.push(() => gl.deleteFramebuffer(framebuffer), () => gl.deleteBuffer(corners), vertices.dispose);
  try {
    checked(gl, () => {
      resetState(gl);
      for (const step of steps.flatMap(step => [step, step.repeat?.conversion ?? []].flat())) programs.set(step, build(step));
      for (const texture of textures) stores[texture.name] = allocate(texture);
      gl.bindBuffer(gl.ARRAY_BUFFER, corners);
      gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(attribute.values), gl.STATIC_DRAW);
    });
  } catch (error) {
    dispose();
    throw error;
  }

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
   * @param {ArrayLike<number>} values
   */
  function upload(store, values) {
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
      const {values, ...type} = resolveUniform(uniform, uniforms);
      writeUniform(gl, gl.getUniformLocation(program, uniform.name), type, values);
    }
    gl.viewport(0, 0, output.width, output.height);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
  }

  /** Reads the texture that was drawn last. */
  function download() {
    const store = stores[result];
    const texels = new Float32Array(store.width * store.height * 4);
    if (!store.shape.includes(0)) gl.readPixels(0, 0, store.width, store.height, gl.RGBA, gl.FLOAT, texels);
    return elementsOf(store, 4, texels);
  }

  /**
   * @param {Record<string, ArrayLike<number>>} inputs
   * @param {Record<string, number | ArrayLike<number>>} uniforms
   */
  function compute(inputs, uniforms) {
    for (const store of Object.values(stores)) {
      if (store.input) upload(store, checkedArray(store, inputs[store.input]));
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
    return download();
  }

  /**
   * @param {Record<string, ArrayLike<number>>} inputs
   * @param {Record<string, number | ArrayLike<number>>} uniforms
   */
  function run(inputs = {}, uniforms = {}) {
    if (isDisposed) fail('it has been disposed');
    refuseUnknown('input', inputs, names.inputs);
    refuseUnknown('uniform', uniforms, names.uniforms);
    return unlessLost(gl, () => checked(gl, () => {
      if (!gl.isBuffer(corners)) fail('the WebGL context was lost and restored; create the kernel again');
      claimContext();
      try {
        return compute(inputs, uniforms);
      } finally {
        gl.bindFramebuffer(gl.FRAMEBUFFER, null);
        vertices.unbind();
      }
    }), LOST);
  }

  return {outputShape: stores[result].shape, run, dispose};
}
