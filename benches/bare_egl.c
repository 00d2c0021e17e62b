/* The floor for `glc run`: a context with no display, one trivial draw, and one texel read back. */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

static void attach(GLuint program, GLenum kind, const char *text) {
  GLuint shader = glCreateShader(kind);
  glShaderSource(shader, 1, &text, 0);
  glCompileShader(shader);
  glAttachShader(program, shader);
}

int main(void) {
  EGLDeviceEXT device;
  EGLint count;
  ((PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT"))(1, &device, &count);
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, 0);
  eglInitialize(display, 0, 0);
  const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, eglCreateContext(display, EGL_NO_CONFIG_KHR, 0, version));

  GLuint program = glCreateProgram(), texture, framebuffer;
  attach(program, GL_VERTEX_SHADER,
         "#version 300 es\nvoid main() { gl_Position = vec4(ivec2(gl_VertexID & 1, gl_VertexID >> 1) * 2 - 1, 0, 1); }");
  attach(program, GL_FRAGMENT_SHADER, "#version 300 es\nout highp vec4 color; void main() { color = vec4(7); }");
  glLinkProgram(program);
  glUseProgram(program);
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA32F, 1, 1);
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
  glViewport(0, 0, 1, 1);
  glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
  float texel[4] = {0};
  glReadPixels(0, 0, 1, 1, GL_RGBA, GL_FLOAT, texel);
  return texel[0] != 7;
}
