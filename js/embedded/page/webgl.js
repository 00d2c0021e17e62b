// Programs, textures and draws on a WebGL 1 or 2 context.
import {
  checkCompiled, checkErrors, compile, createTexture, fail, forgetErrors, formatOf, link, longestSide, needExtension, toHalf,
  unlessLost, writeUniform,
} from '../gl.js';

/**
 * @typedef {number | string} Id glc's are numbers, and the page's own are strings.
 * @typedef {'Float' | 'Int' | 'Uint' | 'Bool'} Scalar
 * @typedef {{name: string, scalar: Scalar, rows: number, bits: number[]}} Attribute
 * @typedef {{name: string, scalar: Scalar, columns: number, rows: number, bits: number[]}} Uniform
 * @typedef {{filter: 'nearest' | 'linear', wrap: 'clamp' | 'repeat' | 'mirror', mipmaps: boolean}} Sampling
 * @typedef {{name: string, texture: Id, sampling: Sampling}} Sampler
 * @typedef {{handle: WebGLTexture, name: string, format: import('../gl.js').Format, width: number, height: number,
 *   hasMipmaps: boolean}} Texture
 * @typedef {{handle: WebGLProgram, attributes: (Attribute & {location: number, buffer: WebGLBuffer})[],
 *   indices: {buffer: WebGLBuffer, count: number, type: number} | null}} Program
 */

/** Those that a shader's `#extension` may name, and those for floats. */
const EXTENSIONS = [
  'EXT_color_buffer_float', 'EXT_color_buffer_half_float', 'EXT_conservative_depth', 'EXT_frag_depth',
  'EXT_shader_texture_lod', 'NV_shader_noperspective_interpolation', 'OES_sample_variables',
  'OES_shader_multisample_interpolation', 'OES_standard_derivatives', 'OES_texture_float', 'OES_texture_float_linear',
  'OES_texture_half_float', 'OES_texture_half_float_linear', 'OVR_multiview2', 'WEBGL_blend_func_extended',
  'WEBGL_clip_cull_distance', 'WEBGL_color_buffer_float', 'WEBGL_draw_buffers', 'WEBGL_multi_draw',
];
const LOST = 'the WebGL context was lost';
const MOST_VERTEX_SHADERS = 16;
const STRIP_TEXELS = 1 << 20;
/** llvmpipe shares one budget of 65,535 trips among all loops and then leaves them silently. */
const TRIAL_TRIPS = 70000;
/** @type {Sampling} */
const PLAIN = {filter: 'nearest', wrap: 'clamp', mipmaps: false};
const UNIFORM_KINDS = /** @type {const} */ ({
  Float: ['f', Float32Array], Int: ['i', Int32Array], Bool: ['i', Int32Array], Uint: ['ui', Uint32Array],
});

/** @param {number[]} floats */
const bitsOf = (...floats) => [...new Uint32Array(Float32Array.from(floats).buffer)];

/** One triangle that covers the output, for the page's own shaders. */
const COVER = {
  vertex: 'attribute vec2 corner; varying vec2 uv; void main() { uv = corner; gl_Position = vec4(2.0 * corner - 1.0, 0, 1); }',
  attributes: /** @type {Attribute[]} */ ([{name: 'corner', scalar: 'Float', rows: 2, bits: bitsOf(0, 0, 2, 0, 0, 2)}]),
  indices: [0, 1, 2],
};
const COPY = `precision highp float; uniform highp sampler2D source; varying vec2 uv;
  void main() { gl_FragColor = texture2D(source, uv); }`;
const LONG_LOOP = `precision highp float; precision highp int; uniform float one;
  void main() {
    float trips = 0.0;
    for (int trip = 0; trip < ${TRIAL_TRIPS}; trip++) trips += one;
    gl_FragColor = vec4(trips < ${TRIAL_TRIPS}.0);
  }`;

/** @param {'webgl1' | 'webgl2'} api */
function createContext(api) {
  const canvas = Object.assign(document.createElement('canvas'), {width: 1, height: 1});
  let cause = '';
  canvas.addEventListener('webglcontextcreationerror', event => cause ||= /** @type {WebGLContextEvent} */ (event).statusMessage);
  const gl = canvas.getContext(api === 'webgl2' ? 'webgl2' : 'webgl', {antialias: false, depth: false, powerPreference: 'high-performance'});
  return /** @type {WebGL2RenderingContext | null} */ (gl) ?? fail(cause || `the browser gives no WebGL ${api.at(-1)} context`, 'unavailable');
}

/**
 * All of a texture's texels, in the type that its format is uploaded in.
 * @param {Omit<Texture, 'handle'>} texture
 * @param {Float32Array} floats
 * @param {number} channels Of `floats`.
 */
function pixelsOf({name, format, width, height}, floats, channels) {
  let texels = floats;
  if (channels !== format.channels || floats.length !== width * height * channels) {
    texels = new Float32Array(width * height * format.channels);
    if (channels === format.channels) texels.set(floats);
    else for (let at = 0; at < floats.length; at += channels) texels[at / channels * format.channels] = floats[at];
  }
  if (name === 'RGBA8') return new Uint8Array(new Uint8ClampedArray(texels.map(value => Math.floor(255 * value + 0.5))).buffer);
  return format.isHalf ? new Uint16Array(texels.length).map((_, at) => toHalf(texels[at])) : texels;
}

/**
 * WebGL samples black, with no error, where a texture does not allow the sampling.
 * @param {WebGL2RenderingContext} gl
 * @param {Texture} texture
 * @param {Sampling} sampling
 */
function checkSampling(gl, {name, format, width, height}, {filter, wrap, mipmaps}) {
  if ((filter === 'linear' || mipmaps) && name !== 'RGBA8') {
    if (!format.isHalf) needExtension(gl, 'OES_texture_float_linear');
    else if (!gl.RGBA32F) needExtension(gl, 'OES_texture_half_float_linear');
  }
  if (!gl.RGBA32F && (mipmaps || wrap !== 'clamp') && [width, height].some(side => side & (side - 1))) {
    fail(`WebGL 1 cannot ${mipmaps ? 'make mipmaps of' : wrap} a texture of ${width}x${height}: its sides must be powers of two`, 'missing');
  }
}

/** @param {WebGL2RenderingContext} gl */
function largestInt(gl) {
  const formats = [gl.HIGH_INT, gl.MEDIUM_INT].map(type => gl.getShaderPrecisionFormat(gl.FRAGMENT_SHADER, type));
  const {rangeMin, rangeMax} = formats.find(format => format?.rangeMax) ?? fail('WebGL states no range for integers');
  // Two's complement reaches one further below zero. Integers that are kept in floats reach equally far.
  return Math.min(rangeMin > rangeMax ? 2 ** rangeMin - 1 : 2 ** rangeMax, 2 ** 31 - 1);
}

export class WebGlDevice {
  /** @type {import('./main.js').Timings} */
  timings = {compile: 0, link: 0, upload: 0, download: 0};
  /** @type {Map<Id, Texture>} */
  textures = new Map();
  /** @type {Map<Id, Program>} */
  programs = new Map();
  /** @type {Map<string, WebGLShader>} By their text. They outlast a run, since most kernels have the same one. */
  vertexShaders = new Map();
  /** @type {Set<string>} The formats that a framebuffer has been complete with. */
  drawable = new Set();
  /** There has been work since the last wait, and since the last look for errors. */
  isBusy = false;
  isUnchecked = false;
  isDead = false;

  /** @param {'webgl1' | 'webgl2'} api */
  constructor(api) {
    const gl = this.gl = createContext(api);
    EXTENSIONS.forEach(name => gl.getExtension(name));
    gl.disable(gl.DITHER);
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    this.framebuffer = gl.createFramebuffer();
    this.marker = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.marker);
    const texel = createTexture(gl, formatOf(gl, 'RGBA8'), {width: 1, height: 1}, null);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texel, 0);
    const unmasked = gl.getExtension('WEBGL_debug_renderer_info');
    this.renderer = String(gl.getParameter(unmasked?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER));
    this.vendor = String(gl.getParameter(unmasked?.UNMASKED_VENDOR_WEBGL ?? gl.VENDOR));
  }

  /** Why the context is of no more use, if that is known. */
  get loss() {
    return this.isDead || this.gl.isContextLost() ? LOST : undefined;
  }

  /** Finds out, after a failure. */
  findLoss() {
    this.roundTrip();
    return this.loss;
  }

  /**
   * Clears a texel and reads it back. Chromium's `finish` does not wait, and when its GPU process dies, reads give
   * zeros and no error until a later task tells of the loss.
   */
  roundTrip() {
    const [gl, texel] = [this.gl, new Uint8Array(4)];
    gl.finish();
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.marker);
    gl.clearColor(1, 0, 1, 1);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, texel);
    this.isDead ||= texel.join() !== '255,0,255,255';
    this.isBusy = false;
  }

  wait() {
    if (this.isBusy) this.roundTrip();
  }

  /** Fails unless all work so far was done faithfully. */
  check() {
    unlessLost(this.gl, () => checkErrors(this.gl), LOST);
    if (this.findLoss()) fail(LOST, 'lost');
    this.isUnchecked = false;
  }

  reset() {
    [...this.textures.keys()].forEach(id => this.free(id));
    [...this.programs.keys()].forEach(id => this.deleteProgram(id));
    if (this.isUnchecked) forgetErrors(this.gl);
    this.isUnchecked = false;
    this.timings = {compile: 0, link: 0, upload: 0, download: 0};
  }

  close() {
    this.gl.getExtension('WEBGL_lose_context')?.loseContext();
  }

  /** @param {string} text */
  vertexShader(text) {
    const shader = this.vertexShaders.get(text) ?? compile(this.gl, 'vertex', text);
    this.vertexShaders.delete(text);
    this.vertexShaders.set(text, shader);
    if (this.vertexShaders.size > MOST_VERTEX_SHADERS) {
      const [[oldestText, oldest]] = this.vertexShaders;
      this.gl.deleteShader(oldest);
      this.vertexShaders.delete(oldestText);
    }
    return shader;
  }

  /** @param {{id: Id, vertex: string | null, fragment: string | null, attributes: Attribute[], indices: number[]}} command */
  build({id, vertex, fragment, attributes, indices}) {
    const [gl, started] = [this.gl, performance.now()];
    this.isUnchecked = true;
    this.deleteProgram(id);
    const vertexShader = vertex === null ? null : this.vertexShader(vertex);
    const fragmentShader = fragment === null ? null : compile(gl, 'fragment', fragment);
    const compiled = performance.now();
    this.timings.compile += compiled - started;
    try {
      if (!vertexShader || !fragmentShader) {
        if (vertexShader) checkCompiled(gl, 'vertex', vertexShader);
        if (fragmentShader) checkCompiled(gl, 'fragment', fragmentShader);
        this.timings.compile += performance.now() - compiled;
        return;
      }
      /** @type {Program} */
      const program = {handle: gl.createProgram(), attributes: [], indices: null};
      this.programs.set(id, program);
      link(gl, program.handle, vertexShader, fragmentShader);
      this.timings.link += performance.now() - compiled;
      this.uploadMesh(program, attributes, indices);
    } finally {
      // It lives on until its program is deleted.
      gl.deleteShader(fragmentShader);
    }
  }

  /**
   * @param {Program} program
   * @param {Attribute[]} attributes
   * @param {number[]} indices
   */
  uploadMesh(program, attributes, indices) {
    const gl = this.gl;
    /** @type {(target: number, words: Uint16Array | Uint32Array) => WebGLBuffer} */
    const fill = (target, words) => {
      const buffer = gl.createBuffer();
      gl.bindBuffer(target, buffer);
      gl.bufferData(target, words, gl.STATIC_DRAW);
      return buffer;
    };
    for (const attribute of attributes) {
      const location = gl.getAttribLocation(program.handle, attribute.name);
      if (location >= 0) program.attributes.push({...attribute, location, buffer: fill(gl.ARRAY_BUFFER, new Uint32Array(attribute.bits))});
    }
    // WebGL 2 takes the largest value of the type for the end of a primitive.
    const isShort = indices.every(index => index < 0xffff);
    if (!isShort && !gl.RGBA32F) needExtension(gl, 'OES_element_index_uint');
    const buffer = fill(gl.ELEMENT_ARRAY_BUFFER, isShort ? new Uint16Array(indices) : new Uint32Array(indices));
    program.indices = {buffer, count: indices.length, type: isShort ? gl.UNSIGNED_SHORT : gl.UNSIGNED_INT};
  }

  /** @param {Id} id */
  deleteProgram(id) {
    const program = this.programs.get(id);
    if (!program) return;
    this.gl.deleteProgram(program.handle);
    for (const each of [...program.attributes, program.indices]) this.gl.deleteBuffer(each?.buffer ?? null);
    this.programs.delete(id);
  }

  /**
   * @param {{id: Id, width: number, height: number, format: string, content?: {channels: number} | null}} command
   * @param {Float32Array | null} floats
   */
  allocate({id, width, height, format: name, content}, floats) {
    const started = performance.now();
    this.isBusy = this.isUnchecked = true;
    this.free(id);
    const texture = {name, format: formatOf(this.gl, name), width, height, hasMipmaps: false};
    const pixels = floats && content ? pixelsOf(texture, floats, content.channels) : null;
    this.textures.set(id, {...texture, handle: createTexture(this.gl, texture.format, texture, pixels)});
    if (pixels) this.timings.upload += performance.now() - started;
  }

  /** @param {Id} id */
  texture(id) {
    return this.textures.get(id) ?? fail(`there is no texture ${id}`);
  }

  /** @param {Id} id */
  free(id) {
    this.gl.deleteTexture(this.textures.get(id)?.handle ?? null);
    this.textures.delete(id);
  }

  /** @param {[Id, Id]} ids */
  swap([a, b]) {
    const [first, second] = [this.texture(a), this.texture(b)];
    this.textures.set(a, second).set(b, first);
  }

  /** @param {Texture} texture */
  attach({handle, name}) {
    const gl = this.gl;
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, handle, 0);
    if (this.drawable.has(name)) return;
    if (gl.checkFramebufferStatus(gl.FRAMEBUFFER) !== gl.FRAMEBUFFER_COMPLETE) {
      // A texture that could not be allocated is incomplete too.
      checkErrors(gl);
      fail(`drawing into ${name} textures is missing`, 'missing');
    }
    this.drawable.add(name);
  }

  /**
   * A texture holds one way of sampling, and WebGL 1 has no sampler objects, so each further way reads a copy.
   * @param {Sampler[]} samplers
   */
  separate(samplers) {
    return samplers.map((sampler, unit) => {
      const {sampling} = samplers.find(({texture}) => texture === sampler.texture) ?? sampler;
      if (JSON.stringify(sampling) === JSON.stringify(sampler.sampling)) return sampler;
      const [id, {width, height, name}] = [`copy ${unit}`, this.texture(sampler.texture)];
      if (!this.programs.has('copy')) this.build({id: 'copy', ...COVER, fragment: COPY});
      this.allocate({id, width, height, format: name}, null);
      this.draw({program: 'copy', output: id, samplers: [{name: 'source', texture: sampler.texture, sampling: PLAIN}], uniforms: []});
      return {...sampler, texture: id};
    });
  }

  /**
   * @param {number} unit
   * @param {Texture} texture
   * @param {Sampling} sampling
   */
  bind(unit, texture, sampling) {
    const gl = this.gl;
    checkSampling(gl, texture, sampling);
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, texture.handle);
    if (sampling.mipmaps && !texture.hasMipmaps) gl.generateMipmap(gl.TEXTURE_2D);
    texture.hasMipmaps ||= sampling.mipmaps;
    const [within, between] = sampling.filter === 'linear' ? [gl.LINEAR, gl.LINEAR_MIPMAP_LINEAR] : [gl.NEAREST, gl.NEAREST_MIPMAP_NEAREST];
    const wrap = {clamp: gl.CLAMP_TO_EDGE, repeat: gl.REPEAT, mirror: gl.MIRRORED_REPEAT}[sampling.wrap];
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, sampling.mipmaps ? between : within);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, within);
    for (const axis of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, axis, wrap);
  }

  /** @param {{program: Id, output: Id, samplers: Sampler[], uniforms: Uniform[]}} command */
  draw({program, output, samplers, uniforms}) {
    const [gl, target] = [this.gl, this.texture(output)];
    const {handle, attributes, indices} = this.programs.get(program) ?? fail(`there is no program ${program}`);
    if (!indices) fail(`program ${program} is not linked`);
    this.isBusy = this.isUnchecked = true;
    const active = this.separate(samplers.filter(({name}) => gl.getUniformLocation(handle, name)));
    gl.useProgram(handle);
    active.forEach(({name, texture, sampling}, unit) => {
      this.bind(unit, this.texture(texture), sampling);
      gl.uniform1i(gl.getUniformLocation(handle, name), unit);
    });
    for (const {name, scalar, columns, rows, bits} of uniforms) {
      const [location, [kind, Values]] = [gl.getUniformLocation(handle, name), UNIFORM_KINDS[scalar]];
      if (location) writeUniform(gl, location, {kind, columns, rows}, new Values(new Uint32Array(bits).buffer));
    }
    this.attach(target);
    target.hasMipmaps = false;
    gl.viewport(0, 0, target.width, target.height);
    gl.clearColor(0, 0, 0, 0);
    gl.clear(gl.COLOR_BUFFER_BIT);
    for (const {location, buffer, scalar, rows} of attributes) {
      gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
      gl.enableVertexAttribArray(location);
      if (scalar === 'Int' || scalar === 'Uint') gl.vertexAttribIPointer(location, rows, scalar === 'Int' ? gl.INT : gl.UNSIGNED_INT, 0, 0);
      else gl.vertexAttribPointer(location, rows, gl.FLOAT, false, 0, 0);
    }
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, indices.buffer);
    gl.drawElements(gl.TRIANGLES, indices.count, indices.type, 0);
    attributes.forEach(({location}) => gl.disableVertexAttribArray(location));
  }

  /**
   * @param {Id} id
   * @param {number} channels
   */
  download(id, channels) {
    const [gl, texture] = [this.gl, this.texture(id)];
    const {width, height} = texture;
    const [floats, stripRows] = [new Float32Array(width * height * channels), Math.min(Math.ceil(STRIP_TEXELS / width), height)];
    const [Strip, type, one] = texture.name === 'RGBA8' ? [Uint8Array, gl.UNSIGNED_BYTE, 255] : [Float32Array, gl.FLOAT, 1];
    // Only RGBA is promised, so strips keep one channel from taking four times its memory.
    const strip = new Strip(4 * width * stripRows);
    this.isUnchecked = true;
    this.attach(texture);
    for (let row = 0; row < height; row += stripRows) {
      const rows = Math.min(stripRows, height - row);
      gl.readPixels(0, row, width, rows, gl.RGBA, type, strip);
      const part = floats.subarray(row * width * channels, (row + rows) * width * channels);
      for (let at = 0, step = 4 / channels; at < part.length; at++) part[at] = strip[at * step] / one;
    }
    return {floats, width, height, channels};
  }

  /**
   * Draws one texel, and gives what `judge` makes of that. Extensions promise more than some devices keep.
   * @param {string} format
   * @param {string} fragment
   * @param {() => boolean} judge
   */
  trial(format, fragment, judge = () => true) {
    try {
      this.allocate({id: 'trial', width: 1, height: 1, format}, null);
      this.build({id: 'trial', ...COVER, fragment});
      this.draw({program: 'trial', output: 'trial', samplers: [], uniforms: [{name: 'one', scalar: 'Float', columns: 1, rows: 1, bits: bitsOf(1)}]});
      const verdict = judge();
      checkErrors(this.gl);
      return verdict;
    } catch {
      forgetErrors(this.gl);
      return false;
    } finally {
      this.free('trial');
      this.deleteProgram('trial');
    }
  }

  describe() {
    const [gl, timings, texel] = [this.gl, {...this.timings}, [0.5, -2, 300, 0.25]];
    forgetErrors(gl);
    const constant = `void main() { gl_FragColor = vec4(${texel}); }`;
    const readsBack = () => this.download('trial', 4).floats.join() === texel.join();
    const floatDownload = this.trial('RGBA32F', constant, readsBack);
    const floatRendering = floatDownload || this.trial('RGBA32F', constant);
    const cutsLoops = this.trial('RGBA8', LONG_LOOP, () => this.download('trial', 1).floats[0] === 1);
    const fence = gl.fenceSync?.(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    const description = {
      renderer: this.renderer, vendor: this.vendor, version: gl.getParameter(gl.VERSION),
      software: cutsLoops || /swiftshader|llvmpipe|softpipe|software|basic render/i.test(this.renderer),
      maxTextureSize: longestSide(gl),
      maxSamplers: gl.getParameter(gl.MAX_TEXTURE_IMAGE_UNITS),
      maxUniformVectors: gl.getParameter(gl.MAX_FRAGMENT_UNIFORM_VECTORS),
      maxVaryingVectors: gl.getParameter(gl.MAX_VARYING_VECTORS),
      maxInt: largestInt(gl),
      compute: false, maxBuffers: 0, maxBufferBytes: 0, maxWorkgroups: 0, maxInvocations: 0,
      extensions: gl.getSupportedExtensions()?.sort(),
      floatRendering, cutsLoops,
      halfFloatRendering: this.trial('RGBA16F', constant),
      floatDownload: floatRendering ? floatDownload : this.trial('RGBA16F', constant, readsBack),
      fences: !!fence && gl.clientWaitSync(fence, 0, 0) !== gl.WAIT_FAILED,
    };
    if (fence) gl.deleteSync(fence);
    this.timings = timings;
    this.check();
    return description;
  }
}
