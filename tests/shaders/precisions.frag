#version 300 es
// Each way in which an expression gets its precision.
precision mediump float;

struct Sample { lowp float weight; highp int steps[2]; };

uniform Sample given;
uniform highp sampler2D fine;
uniform sampler2D coarse;
uniform Block { highp vec2 shift; };
in lowp vec2 place;
out vec4 colour;

const highp float SCALE = 2.0;

highp float scaled(lowp float value, out int count) {
  count = 1;
  return value * 2.0;
}

void main() {
  int i;
  lowp vec2 v = vec2(given.weight, 1.0) + place;
  i++;
  colour = texture(fine, v) + texture(coarse, shift) + scaled(float(i > 2) + 1.0, i);
  colour.xy += -v.yx * SCALE;
  v[i] = i < given.steps[i] && true ? sin(v.x) : max(v.y, colour.w);
  mat2 turn = mat2(v, gl_FragCoord.xy);
  v *= turn * v + unpackHalf2x16(floatBitsToUint(v.x));
  colour.x = (--i, float(i << given.steps[0]) + float(textureSize(coarse, 0).x));
  {
    precision highp float;
    float inner = float(v.x > 0.0) * 3.0;
    colour.y = inner + dFdx(v.x) + Sample(float(i == 0), given.steps).weight;
  }
}
