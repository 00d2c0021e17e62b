/* The floor for `glc run`: a context with no display, one trivial draw, and one texel read back. */
#include "headless.h"

int main(void) {
  open_context();
  link_program("#version 300 es\nout highp vec4 color; void main() { color = vec4(7); }");
  create_target(GL_RGBA32F, 1, 1);
  glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
  float texel[4] = {0};
  glReadPixels(0, 0, 1, 1, GL_RGBA, GL_FLOAT, texel);
  return texel[0] != 7;
}
