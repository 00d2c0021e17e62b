// The browser's side of hosts.js. Its wrappers follow each host's own description, and share no text with glc's.

const contexts = {};

function contextFor(kind) {
  const gl = contexts[kind] ??= document.createElement('canvas').getContext(kind, {antialias: false, premultipliedAlpha: false});
  if (!gl || gl.isContextLost()) throw new Error(`there is no ${kind} context`);
  return gl;
}

function compile(gl, stage, text) {
  const shader = gl.createShader(stage);
  gl.shaderSource(shader, text);
  gl.compileShader(shader);
  return shader;
}

/** The first error of a fragment shader, or null. WebGL 1 has derivatives on, as in glslCanvas. */
export function faultOf(kind, text) {
  const gl = contextFor(kind);
  if (kind === 'webgl') gl.getExtension('OES_standard_derivatives');
  const shader = compile(gl, gl.FRAGMENT_SHADER, text);
  const fault = gl.getShaderParameter(shader, gl.COMPILE_STATUS) ? null : gl.getShaderInfoLog(shader).match(/ERROR.*|$/)[0];
  gl.deleteShader(shader);
  return fault;
}

/** Makes current a program whose attribute `corner` covers the canvas. */
function useProgram(gl, [width, height], vertex, fragment) {
  Object.assign(gl.canvas, {width, height});
  gl.viewport(0, 0, width, height);
  const program = gl.createProgram();
  const shaders = [compile(gl, gl.VERTEX_SHADER, vertex), compile(gl, gl.FRAGMENT_SHADER, fragment)];
  for (const shader of shaders) gl.attachShader(program, shader);
  gl.bindAttribLocation(program, 0, 'corner');
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getShaderInfoLog(shaders[1]) + gl.getProgramInfoLog(program));
  gl.useProgram(program);
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ARRAY_BUFFER, new Float32Array([-1, -1, 3, -1, -1, 3]), gl.STATIC_DRAW);
  gl.enableVertexAttribArray(0);
  gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
  return program;
}

/** Draws, and gives the bytes with the top row first. */
function draw(gl) {
  const {width, height} = gl.canvas;
  const bytes = new Uint8Array(4 * width * height);
  gl.clear(gl.COLOR_BUFFER_BIT);
  gl.drawArrays(gl.TRIANGLES, 0, 3);
  gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
  const row = 4 * width;
  return bytes.map((_, at) => bytes[(height - 1 - Math.floor(at / row)) * row + at % row]);
}

/** Opaque bytes as a PNG in base 64. */
export function encode([width, height], bytes) {
  const canvas = Object.assign(document.createElement('canvas'), {width, height});
  canvas.getContext('2d').putImageData(new ImageData(new Uint8ClampedArray(bytes), width, height), 0, 0);
  return canvas.toDataURL().split(',')[1];
}

/** The share of values within `steps` in two PNGs, over the area of the first. */
export async function shareAlike(steps, ...files) {
  const pictures = await Promise.all(files.map(async file => createImageBitmap(await (await fetch(`data:image/png;base64,${file}`)).blob())));
  const [{width, height}] = pictures;
  const [a, b] = pictures.map(picture => {
    const context = new OffscreenCanvas(width, height).getContext('2d');
    context.drawImage(picture, 0, 0);
    return context.getImageData(0, 0, width, height).data;
  });
  return a.filter((value, at) => Math.abs(value - b[at]) <= steps).length / a.length;
}

/** A picture for each of `progresses`. The `pictures` have the size of the output, so every way to fit them is the same. */
export function transition({code, size, parameters, pictures, progresses}) {
  const gl = contextFor('webgl');
  const vertex = 'attribute vec2 corner; varying vec2 _uv; void main() { _uv = 0.5 * corner + 0.5; gl_Position = vec4(corner, 0.0, 1.0); }';
  const program = useProgram(gl, size, vertex, `precision highp float;
    varying vec2 _uv;
    uniform sampler2D from, to;
    uniform float progress, ratio;
    vec4 getFromColor(vec2 uv) { return texture2D(from, uv); }
    vec4 getToColor(vec2 uv) { return texture2D(to, uv); }
    ${code}
    void main() { gl_FragColor = transition(_uv); }`);
  const place = name => gl.getUniformLocation(program, name);
  gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, true);
  for (const [unit, [name, bytes]] of Object.entries(pictures).entries()) {
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, ...size, 0, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    for (const axis of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, axis, gl.CLAMP_TO_EDGE);
    gl.uniform1i(place(name), unit);
  }
  for (let index = 0; index < gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS); index++) {
    const {name, type} = gl.getActiveUniform(program, index);
    if (!(name in parameters)) continue;
    const values = [parameters[name]].flat().map(Number);
    const isFloat = [gl.FLOAT, gl.FLOAT_VEC2, gl.FLOAT_VEC3, gl.FLOAT_VEC4].includes(type);
    gl[`uniform${values.length}${isFloat ? 'f' : 'i'}v`](place(name), values);
  }
  gl.uniform1f(place('ratio'), size[0] / size[1]);
  if (gl.getError()) throw new Error('a parameter was refused');
  return progresses.map(progress => {
    gl.uniform1f(place('progress'), progress);
    return draw(gl);
  });
}

/** Shows a Shadertoy shader on the page. */
export function shadertoy(code, size, time) {
  const gl = contextFor('webgl2');
  document.body.append(gl.canvas);
  const program = useProgram(gl, size, '#version 300 es\nin vec4 corner; void main() { gl_Position = corner; }', `#version 300 es
    precision highp float;
    precision highp int;
    uniform vec3 iResolution;
    uniform float iTime;
    out vec4 shown;
    ${code}
    void main() { mainImage(shown, gl_FragCoord.xy); shown.a = 1.0; }`);
  gl.uniform3f(gl.getUniformLocation(program, 'iResolution'), ...size, 1);
  gl.uniform1f(gl.getUniformLocation(program, 'iTime'), time);
  gl.drawArrays(gl.TRIANGLES, 0, 3);
}
