/* What the two C programs share: a context with no display, and draws that cover a float texture. */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

static void open_context(void) {
  EGLDeviceEXT device;
  EGLint count;
  ((PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT"))(1, &device, &count);
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, 0);
  eglInitialize(display, 0, 0);
  const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, eglCreateContext(display, EGL_NO_CONFIG_KHR, 0, version));
}

static void attach(GLuint program, GLenum kind, const char *text) {
  GLuint shader = glCreateShader(kind);
  glShaderSource(shader, 1, &text, 0);
  glCompileShader(shader);
  glAttachShader(program, shader);
}

/* Draw it as a strip of four vertices. */
static GLuint link_program(const char *fragment_shader) {
  GLuint program = glCreateProgram();
  attach(program, GL_VERTEX_SHADER,
         "#version 300 es\nout vec2 resultUV;\nvoid main() {\n"
         "  resultUV = vec2(gl_VertexID & 1, gl_VertexID >> 1);\n"
         "  gl_Position = vec4(2.0 * resultUV - 1.0, 0, 1);\n}");
  attach(program, GL_FRAGMENT_SHADER, fragment_shader);
  glLinkProgram(program);
  glUseProgram(program);
  return program;
}

/* It stays bound to the active unit. */
static GLuint create_texture(GLenum format, int width, int height) {
  GLuint texture;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  glTexStorage2D(GL_TEXTURE_2D, 1, format, width, height);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
  return texture;
}

static void create_target(GLenum format, int width, int height) {
  GLuint framebuffer;
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, create_texture(format, width, height), 0);
  glViewport(0, 0, width, height);
}
