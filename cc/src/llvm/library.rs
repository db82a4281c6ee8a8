//! Finds and loads the `libLLVM` of a clang executable.

use std::ffi::{CStr, CString, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::{env, io, mem};

use elf::endian::AnyEndian;
use elf::{ElfStream, abi};

use super::api::Api;
use crate::{MIN_LLVM_VERSION, Unsupported};

/// A loaded `libLLVM`.
pub struct Library {
    pub(super) api: Api,
    pub major_version: u32,
}

impl Library {
    pub fn load(clang_path: &Path) -> Result<Library, Unsupported> {
        let unreadable = |source| Unsupported::Unreadable {
            path: clang_path.into(),
            source,
        };
        let executable = resolve_executable(clang_path).map_err(unreadable)?;
        let name = find_llvm_dependency(&executable)
            .map_err(unreadable)?
            .ok_or_else(|| Unsupported::NoSharedLibrary(executable.clone()))?;
        let load_error = || Unsupported::LoadFailed {
            library: name.clone(),
            message: take_dl_error(),
        };

        // Clang's run path is the `lib` directory next to its own.
        let adjacent_path = executable.with_file_name("../lib").join(&name);
        let handle = open_library(&adjacent_path)
            .or_else(|| open_library(Path::new(&name)))
            .ok_or_else(load_error)?;
        // SAFETY: `handle` is never closed.
        let find_symbol =
            |name: &CStr| NonNull::new(unsafe { libc::dlsym(handle.as_ptr(), name.as_ptr()) });
        let [mut major_version, mut minor_version, mut patch_version] = [0; 3];
        // LLVM 16 added this function.
        if let Some(address) = find_symbol(c"LLVMGetVersion") {
            type GetVersion = extern "C" fn(&mut u32, &mut u32, &mut u32);
            // SAFETY: this is the signature of `LLVMGetVersion`.
            let get_version = unsafe { mem::transmute::<NonNull<c_void>, GetVersion>(address) };
            get_version(&mut major_version, &mut minor_version, &mut patch_version);
        }
        if major_version < MIN_LLVM_VERSION {
            return Err(Unsupported::TooOld(name));
        }
        // SAFETY: `handle` is a `libLLVM`, and is never closed.
        let api = unsafe { Api::resolve(find_symbol) }.ok_or_else(load_error)?;

        for target in ["X86", "AArch64"] {
            for component in ["TargetInfo", "Target", "TargetMC"] {
                let name = CString::new(format!("LLVMInitialize{target}{component}"));
                if let Some(initialize) = name.ok().and_then(|name| find_symbol(&name)) {
                    // SAFETY: a target's initialization functions have no parameters or result.
                    unsafe { mem::transmute::<NonNull<c_void>, extern "C" fn()>(initialize)() };
                }
            }
        }
        Ok(Library { api, major_version })
    }
}

/// Returns the canonical path of `program`, searching `PATH` if it has no directory.
fn resolve_executable(program: &Path) -> io::Result<PathBuf> {
    if program.components().count() > 1 {
        return program.canonicalize();
    }
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|directory| directory.join(program))
        .find(|path| path.is_file())
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "not found in PATH"))?
        .canonicalize()
}

/// Returns the `DT_NEEDED` entry of `executable` that names a `libLLVM`.
fn find_llvm_dependency(executable: &Path) -> io::Result<Option<String>> {
    let file = File::open(executable)?;
    let parse = || -> Result<_, elf::ParseError> {
        let mut elf = ElfStream::<AnyEndian, _>::open_stream(file)?;
        let entries = elf.dynamic()?.into_iter().flatten();
        let name_offsets: Vec<_> = entries
            .filter(|entry| entry.d_tag == abi::DT_NEEDED)
            .map(|entry| entry.d_val() as usize)
            .collect();
        let Some(&section) = elf.section_header_by_name(".dynstr")? else {
            return Ok(None);
        };
        let strings = elf.section_data_as_strtab(&section)?;
        let mut names = name_offsets
            .into_iter()
            .filter_map(|offset| strings.get(offset).ok());
        Ok(names
            .find(|name| name.starts_with("libLLVM.") || name.starts_with("libLLVM-"))
            .map(String::from))
    };
    parse().map_err(|error| io::Error::other(format!("not an ELF executable ({error})")))
}

fn open_library(path: &Path) -> Option<NonNull<c_void>> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    // SAFETY: `path` names a library that the user's compiler also loads.
    NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) })
}

fn take_dl_error() -> String {
    // SAFETY: `dlerror` returns null or a C string that is valid until this thread's next call.
    unsafe {
        NonNull::new(libc::dlerror()).map_or_else(String::new, |message| {
            CStr::from_ptr(message.as_ptr())
                .to_string_lossy()
                .into_owned()
        })
    }
}
