//! Images built in memory for the runtime under test, which can be loaded inside a real `dlopen`.
//!
//! Their metadata is never freed, like that of a compiled image.

use std::alloc::{self, Layout};
use std::arch::naked_asm;
use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{mem, process, ptr};

use super::class::WORD_METHOD_TYPES;
use super::layout::{Selector, gcc, gnustep2};
use super::{__objc_exec_class, __objc_load, Function, Imp, Object, Sel, is_gcc};
use crate::system::create_memory_file;

/// Storage for a class of either ABI: GCC's struct is smaller, and has the same header.
#[repr(C)]
struct ClassStorage {
    class: gnustep2::Class,
    /// The address of the IMP that the class's `+load` calls.
    load_imp: usize,
}

impl ClassStorage {
    /// Returns a class or metaclass named `name`, whose other fields are zero.
    fn new(name: &CStr) -> Self {
        // SAFETY: every field is an integer.
        let mut storage: Self = unsafe { mem::zeroed() };
        storage.class.header.name = leak_c_string(name);
        storage
    }
}

/// Leaks `value` and returns its address.
fn leak_struct<T>(value: T) -> usize {
    Box::into_raw(Box::new(value)).expose_provenance()
}

/// Leaks `header` followed by `entries`, and returns the address of `header`.
fn leak_list<H, E>(header: H, entries: Vec<E>) -> usize {
    const { assert!(size_of::<H>() > 0) };
    let (layout, entries_offset) = Layout::new::<H>()
        .extend(Layout::for_value(&*entries))
        .expect("the list fits in memory");
    // SAFETY: `layout` has a non-zero size, and has space for `header` at offset 0 and for
    // `entries` at `entries_offset`. The allocation is checked before it is written.
    unsafe {
        let list = alloc::alloc(layout);
        if list.is_null() {
            alloc::handle_alloc_error(layout);
        }
        list.cast::<H>().write(header);
        for (index, entry) in entries.into_iter().enumerate() {
            list.add(entries_offset).cast::<E>().add(index).write(entry);
        }
        list.expose_provenance()
    }
}

fn leak_c_string(string: &CStr) -> usize {
    string.to_owned().into_raw().expose_provenance()
}

/// Leaks `entries` and returns their start and end addresses.
fn leak_section<T>(entries: Vec<T>) -> [usize; 2] {
    let range = entries.leak().as_mut_ptr_range();
    [range.start.expose_provenance(), range.end.addr()]
}

/// Returns the selector section for `names`, and a closure that builds a method list referring to
/// that section.
fn build_selector_section(
    names: &[&CStr],
    types: &CStr,
) -> ([usize; 2], impl Fn(Imp) -> usize + use<>) {
    let (count, types) = (names.len() as u32, leak_c_string(types));
    let names: Vec<_> = names.iter().map(|name| leak_c_string(name)).collect();
    let selectors =
        leak_section::<Selector>(names.iter().map(|&name| Selector { name, types }).collect());
    let build_method_list = move |imp: Imp| {
        let imp = imp.address();
        if is_gcc() {
            let methods = names.iter().map(|&name| gcc::Method {
                description: gcc::Description { name, types },
                imp,
            });
            let header = gcc::MethodListHeader { next: 0, count };
            return leak_list::<gcc::MethodListHeader, gcc::Method>(header, methods.collect());
        }
        let methods = (0..names.len()).map(|index| gnustep2::Method {
            imp,
            selector: selectors[0] + index * size_of::<Selector>(),
            extended_types: types,
        });
        let header = gnustep2::MethodListHeader {
            next: 0,
            count,
            stride: size_of::<gnustep2::Method>(),
        };
        leak_list::<gnustep2::MethodListHeader, gnustep2::Method>(header, methods.collect())
    };
    (selectors, build_method_list)
}

/// The pointer that an image's constructor passes to [`Image::select_loader`]'s function.
pub struct Image(*mut c_void);

// SAFETY: the `Image` exclusively owns its metadata until it is loaded.
unsafe impl Send for Image {}

impl Image {
    /// The maximum number of [`Self::with_class`] images per process.
    pub const MAX_CLASSES: usize = 2048;

    fn from_sections(selectors: [usize; 2], classes: [usize; 2], categories: [usize; 2]) -> Self {
        let image = leak_struct::<gnustep2::Image>(gnustep2::Image {
            selectors,
            classes,
            categories,
            // SAFETY: every field is an integer or an array of integers.
            ..unsafe { mem::zeroed() }
        });
        Self(ptr::with_exposed_provenance_mut(image))
    }

    /// Builds a GCC ABI module that defines the class or category at the address `definition`.
    fn build_gcc_module(definition: usize, is_class: bool) -> Self {
        let symbols: gcc::Symbols = gcc::Symbols {
            selector_count: 0,
            selectors: 0,
            class_count: is_class.into(),
            category_count: (!is_class).into(),
        };
        let module = leak_struct::<gcc::Module>(gcc::Module {
            version: <gcc::Module>::VERSION,
            size: size_of::<gcc::Module>(),
            file_name: leak_c_string(c""),
            // The pointer to the static instances is null.
            symbols: leak_list(symbols, vec![definition, 0]),
        });
        Self(ptr::with_exposed_provenance_mut(module))
    }

    /// Returns the runtime function that loads an image.
    pub fn select_loader() -> Function {
        if is_gcc() {
            Function::__objc_exec_class
        } else {
            Function::__objc_load
        }
    }

    /// Builds an empty gnustep-2 image.
    pub fn new_empty() -> Self {
        Self::from_sections([0; 2], [0; 2], [0; 2])
    }

    /// Builds an image with a category on `class` that defines an instance method and a class
    /// method for each of `names`, all implemented by `imp`.
    pub fn with_category(class: &CStr, names: &[&CStr], imp: Imp) -> Self {
        let (selectors, build_method_list) = build_selector_section(names, WORD_METHOD_TYPES);
        let name = leak_c_string(&super::generate_unique_name("Category"));
        let class_name = leak_c_string(class);
        let (methods, class_methods) = (build_method_list(imp), build_method_list(imp));
        if is_gcc() {
            let category: gcc::Category = gcc::Category {
                name,
                class_name,
                methods,
                class_methods,
                protocols: 0,
            };
            return Self::build_gcc_module(leak_struct(category), false);
        }
        let category: gnustep2::Category = gnustep2::Category {
            name,
            class_name,
            methods,
            class_methods,
            protocols: 0,
            properties: 0,
            class_properties: 0,
        };
        Self::from_sections(selectors, [0; 2], leak_section(vec![category]))
    }

    /// Builds an image with a root class named `name` whose `+load` calls `load`.
    pub fn with_class(name: &CStr, load: Imp) -> Self {
        let (selectors, build_method_list) = build_selector_section(&[c"load"], c"v16@0:8");
        let (mut metaclass, mut storage) = (ClassStorage::new(name), ClassStorage::new(name));
        metaclass.class.header.info = if is_gcc() { 2 } else { 1 };
        metaclass.class.header.method_list = build_method_list(allocate_load_imp());
        storage.class.header.isa = leak_struct(metaclass);
        storage.load_imp = load.address();
        if is_gcc() {
            storage.class.header.info = 1;
            storage.class.header.instance_size = size_of::<usize>();
            return Self::build_gcc_module(leak_struct(storage), true);
        }
        Self::from_sections(selectors, leak_section(vec![leak_struct(storage)]), [0; 2])
    }

    /// Passes the image to the runtime's loader function.
    pub fn load(self) {
        // SAFETY: the metadata follows the ABI, is never freed, and is loaded only once.
        unsafe {
            if is_gcc() {
                __objc_exec_class(self.0)
            } else {
                __objc_load(self.0)
            }
        }
    }

    /// Loads the image from the constructor of a shared object, with the dynamic loader's lock
    /// held, as for a plug-in.
    pub fn load_via_dlopen(self) {
        thread_local!(static PENDING: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) });
        extern "C" fn load_pending_image() {
            Image(PENDING.get()).load();
        }

        let mut file = create_memory_file().expect("memfd_create failed for the shared object");
        file.write_all(&build_shared_object(load_pending_image))
            .expect("cannot write the shared object to its memfd");
        // Not `/proc/self`, which a debugger would resolve to its own process.
        let path = PathBuf::from(format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd()));
        PENDING.set(self.0);
        // SAFETY: the shared object only runs `load_pending_image`, and nothing points into it. It
        // is closed before `file`, so a later `dlopen` of the same path does not reuse it.
        unsafe { libc::dlclose(super::open_library(&path).expect("dlopen failed").as_ptr()) };
    }
}

/// Returns a `+load` IMP with a unique address, because libobjc2 runs each address only once.
fn allocate_load_imp() -> Imp {
    /// The size of a small method. A smaller stride would cause collisions in address hash tables.
    const STRIDE: usize = 48;

    extern "C-unwind" fn call_load(class: &Object, sel: Sel) -> usize {
        let storage = ptr::with_exposed_provenance::<ClassStorage>(ptr::from_ref(class).addr());
        // SAFETY: only classes built by `Image::with_class` have this method. Each is a
        // `ClassStorage` whose `load_imp` is the address of an `Imp`.
        unsafe { *(&raw const (*storage).load_imp).cast::<Imp>() }.0(class, sel)
    }

    #[unsafe(naked)]
    extern "C" fn load_trampoline_table() {
        naked_asm!(
            ".rept {count}",
            cfg_select! {
                target_arch = "x86_64" => { ".byte 0xe9; .long {target} - . - 4; .skip {stride} - 5" }
                target_arch = "aarch64" => { "b {target}; .skip {stride} - 4" }
            },
            ".endr",
            count = const Image::MAX_CLASSES,
            stride = const STRIDE,
            target = sym call_load,
        )
    }

    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let index = NEXT.fetch_add(1, Relaxed);
    assert!(index < Image::MAX_CLASSES);
    // SAFETY: a jump to `call_load` starts every `STRIDE` bytes.
    unsafe { Imp::from_ptr((load_trampoline_table as *const ()).wrapping_byte_add(STRIDE * index)) }
}

/// Builds a minimal ELF shared object that runs `constructor`, which is an absolute address in this
/// process and therefore needs no relocation.
fn build_shared_object(constructor: extern "C" fn()) -> Vec<u8> {
    const MACHINE: u16 = cfg_select! {
        target_arch = "x86_64" => { libc::EM_X86_64 }
        target_arch = "aarch64" => { libc::EM_AARCH64 }
    };
    const DYNAMIC: u64 = 64 + 3 * 56;
    const INIT_ARRAY: u64 = DYNAMIC + 5 * 16;
    const ZEROS: u64 = INIT_ARRAY + 8;
    const SIZE: u64 = ZEROS + 24;
    let (dt_strtab, dt_symtab, dt_init_array, dt_init_arraysz) = (5, 6, 25, 27);

    let segment = |kind: u32, start: u64, size: u64, align: u64| {
        let flags = u64::from(libc::PF_R | libc::PF_W);
        [
            flags << 32 | u64::from(kind),
            start,
            start,
            start,
            size,
            size,
            align,
        ]
    };
    let identity = u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0");
    let kind = 1 << 32 | u64::from(MACHINE) << 16 | u64::from(libc::ET_DYN);
    let words = [
        // The 64-byte ELF header. Three 56-byte program headers follow; there are no sections.
        &[identity, 0, kind, 0, 64, 0, 56 << 48 | 64 << 32, 3][..],
        &segment(libc::PT_LOAD, 0, SIZE, 1 << 16),
        &segment(libc::PT_DYNAMIC, DYNAMIC, INIT_ARRAY - DYNAMIC, 8),
        &segment(libc::PT_GNU_STACK, 0, 0, 16),
        &[dt_strtab, ZEROS, dt_symtab, ZEROS],
        &[dt_init_array, INIT_ARRAY, dt_init_arraysz, 8, 0, 0],
        &[constructor as usize as u64, 0, 0, 0],
    ];
    words
        .concat()
        .into_iter()
        .flat_map(u64::to_le_bytes)
        .collect()
}
