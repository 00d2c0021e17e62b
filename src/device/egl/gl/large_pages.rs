//! Memory for large buffers, borrowed from CUDA, which comes with NVIDIA's driver.
//!
//! Past some 400 MB, a kernel moves GL's own buffers at two thirds of the speed of these, whatever its code.

use std::cell::OnceCell;
use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;

use glow::HasContext;
use libloading::Library;

/// Starting CUDA takes a tenth of a second, which smaller buffers would never win back.
const LEAST_BYTES: usize = 128 << 20;
const PAGE_BYTES: usize = 2 << 20;
const DEVICE_UUID: u32 = 0x9597;
const HANDLE_TYPE_OPAQUE_FD: u32 = 0x9586;

type Uuid = [u8; 16];

/// The functions of `GL_EXT_memory_object_fd`, which `glow` lacks.
pub struct LargePages {
    create: unsafe extern "system" fn(count: i32, objects: *mut u32),
    delete: unsafe extern "system" fn(count: i32, objects: *const u32),
    import: unsafe extern "system" fn(object: u32, bytes: u64, handle_type: u32, descriptor: c_int),
    attach: unsafe extern "system" fn(target: u32, bytes: isize, object: u32, offset: u64),
    get_bytes: unsafe extern "system" fn(name: u32, index: u32, bytes: *mut Uuid),
    cuda: OnceCell<Option<Cuda>>,
}

/// A memory object of GL's.
pub struct Memory<'gl> {
    pages: &'gl LargePages,
    object: u32,
}

impl LargePages {
    /// # Safety
    /// `address` must give null or the function of that name, for a context that stays current.
    #[expect(clippy::missing_transmute_annotations, reason = "the fields state the types")]
    pub unsafe fn load(gl: &glow::Context, address: impl Fn(&CStr) -> *const c_void) -> Option<Self> {
        let found = |name| Some(address(name)).filter(|address| !address.is_null());
        // SAFETY: these are the signatures in Khronos's headers, and no address is null.
        unsafe {
            let is_nvidia = gl.get_parameter_string(glow::VENDOR).starts_with("NVIDIA");
            (is_nvidia && gl.supported_extensions().contains("GL_EXT_memory_object_fd")).then_some(())?;
            Some(Self {
                create: transmute(found(c"glCreateMemoryObjectsEXT")?),
                delete: transmute(found(c"glDeleteMemoryObjectsEXT")?),
                import: transmute(found(c"glImportMemoryFdEXT")?),
                attach: transmute(found(c"glBufferStorageMemEXT")?),
                get_bytes: transmute(found(c"glGetUnsignedBytei_vEXT")?),
                cuda: OnceCell::new(),
            })
        }
    }

    /// Gives memory to the buffer that is bound to `target`, unless it is small or CUDA has none. GL may note an error.
    pub fn attach(&self, target: u32, bytes: usize) -> Option<Memory<'_>> {
        (bytes >= LEAST_BYTES).then_some(())?;
        let whole_pages = bytes.next_multiple_of(PAGE_BYTES);
        let descriptor = self.cuda.get_or_init(|| Cuda::open(self.uuid())).as_ref()?.allocate(whole_pages)?;
        let mut object = 0;
        // SAFETY: one name is written. GL takes over the descriptor, which stands for that many bytes.
        unsafe {
            (self.create)(1, &raw mut object);
            (self.import)(object, whole_pages as u64, HANDLE_TYPE_OPAQUE_FD, descriptor);
            (self.attach)(target, bytes.cast_signed(), object, 0);
        }
        Some(Memory { pages: self, object })
    }

    fn uuid(&self) -> Uuid {
        let mut uuid = Uuid::default();
        // SAFETY: GL writes the 16 bytes of a UUID.
        unsafe { (self.get_bytes)(DEVICE_UUID, 0, &raw mut uuid) };
        uuid
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        // SAFETY: one name is read, and it is deleted once, here.
        unsafe { (self.pages.delete)(1, &raw const self.object) };
    }
}

/// CUDA's driver, and its number for the GPU that GL uses.
struct Cuda {
    library: &'static Library,
    device: c_int,
}

/// `CUmemAllocationProp`
#[repr(C)]
struct Allocation {
    kind: c_int,
    handle_types: c_int,
    location_kind: c_int,
    device: c_int,
    unused: [u64; 2],
}

const SUCCESS: c_int = 0;
const PINNED: c_int = 1;
const FILE_DESCRIPTOR: c_int = 1;
const ON_DEVICE: c_int = 1;

type Init = unsafe extern "C" fn(flags: u32) -> c_int;
type DeviceGet = unsafe extern "C" fn(device: *mut c_int, ordinal: c_int) -> c_int;
type DeviceGetUuid = unsafe extern "C" fn(uuid: *mut Uuid, device: c_int) -> c_int;
type MemCreate = unsafe extern "C" fn(handle: *mut u64, bytes: usize, how: *const Allocation, flags: u64) -> c_int;
type MemExport = unsafe extern "C" fn(descriptor: *mut c_int, handle: u64, handle_type: c_int, flags: u64) -> c_int;
type MemRelease = unsafe extern "C" fn(handle: u64) -> c_int;

impl Cuda {
    fn open(wanted: Uuid) -> Option<Self> {
        // SAFETY: these are the signatures in `cuda.h`, and each pointer is to one value of its type. The library starts
        // threads, so it is never unloaded.
        unsafe {
            let library = &*Box::leak(Box::new(Library::new("libcuda.so.1").ok()?));
            (library.get::<Init>(b"cuInit").ok()?(0) == SUCCESS).then_some(())?;
            let get = library.get::<DeviceGet>(b"cuDeviceGet").ok()?;
            let get_uuid = library.get::<DeviceGetUuid>(b"cuDeviceGetUuid").ok()?;
            let mut devices = (0..).map_while(|ordinal| {
                let (mut device, mut uuid) = (0, Uuid::default());
                (get(&raw mut device, ordinal) == SUCCESS && get_uuid(&raw mut uuid, device) == SUCCESS)
                    .then_some((device, uuid))
            });
            devices.find(|&(_, uuid)| uuid == wanted).map(|(device, _)| Self { library, device })
        }
    }

    /// A file descriptor, which alone keeps the memory.
    fn allocate(&self, bytes: usize) -> Option<c_int> {
        let (library, device) = (self.library, self.device);
        let how = Allocation {
            kind: PINNED,
            handle_types: FILE_DESCRIPTOR,
            location_kind: ON_DEVICE,
            device,
            unused: [0; 2],
        };
        let (mut handle, mut descriptor) = (0, -1);
        // SAFETY: as in `open`. The handle is released once.
        unsafe {
            let export = library.get::<MemExport>(b"cuMemExportToShareableHandle").ok()?;
            let release = library.get::<MemRelease>(b"cuMemRelease").ok()?;
            let create = library.get::<MemCreate>(b"cuMemCreate").ok()?;
            (create(&raw mut handle, bytes, &raw const how, 0) == SUCCESS).then_some(())?;
            let is_exported = export(&raw mut descriptor, handle, FILE_DESCRIPTOR, 0) == SUCCESS;
            release(handle);
            is_exported.then_some(descriptor)
        }
    }
}
