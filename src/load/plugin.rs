//! Plug-ins: images whose categories are applied atomically, as one patch.
//!
//! An image cannot be unloaded, and its constructors run even if it is rejected. So a plug-in's
//! classes are always linked, but their names are registered and their `+load` methods run only
//! when it is accepted. Its definitions are retained for retrying and reapplying it.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_void};
use std::fs::{self, Metadata};
use std::mem::DropGuard;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{mem, ptr};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    CategoryDefinition, ClassDefinition, PendingLoadCalls, Superclass, UNRESOLVED, find_load_method,
};
use crate::abi::ClassHeader;
use crate::class::patch::{Applied, Patch};
use crate::class::thunk;
use crate::class::{Class, ClassError, RuntimeLockGuard};
use crate::sync::Mutex;
use crate::{exception, process};

/// Locked only under the runtime lock, which `fork` holds.
static FILES: Mutex<Vec<PluginFile>> = Mutex::new(Vec::new());

thread_local! {
    /// The plug-in that this thread is loading with `dlopen`.
    static CURRENT_LOAD: Cell<Option<ptr::NonNull<PluginLoadState>>> = const { Cell::new(None) };
}

/// The plug-in's patch and classes, or the reason why it was rejected.
pub type PluginLoadResult = Result<(Applied, Vec<Class>), String>;

const LOAD_EXCEPTION_MESSAGE: &str = "one of its +load methods threw an exception";

type Alias = (&'static CStr, &'static ClassHeader);

struct PluginLoadState {
    name: CString,
    file_index: usize,
    result: Option<PluginLoadResult>,
}

/// A file that has been passed to [`open`].
struct PluginFile {
    path: PathBuf,
    metadata: Metadata,
    /// The spelling of `path` that was passed to `dlopen`.
    dlopen_name: CString,
    /// `None` until its image has been loaded.
    contents: Option<PluginContents>,
}

/// The definitions in a plug-in's image.
#[derive(Default)]
pub(super) struct PluginContents {
    /// `classes` and `aliases` are drained as they are linked.
    classes: Vec<ClassDefinition>,
    aliases: Vec<Alias>,
    /// After linking, only the categories on other images' classes.
    categories: Vec<CategoryDefinition>,
    linked: Vec<Class>,
    /// The categories on the image's own classes, which are attached permanently.
    own_categories: PendingLoadCalls,
    was_accepted: bool,
    /// Whether a `+load` threw, leaving initialisation incomplete. It cannot be run again.
    load_threw: bool,
}

/// Loads the library at `path`, unless it is already loaded, and applies it as a patch.
///
/// # Safety
///
/// The library's constructors and methods must be safe to run.
pub unsafe fn open(path: &Path) -> PluginLoadResult {
    if !process::duplicate_runtime::is_active_runtime() {
        return Err(
            "this program does not export its runtime, so the plug-in would get a second one; \
                    link it with -Wl,--export-dynamic,-soname,libobjc.so.4.6"
                .into(),
        );
    }
    let path = fs::canonicalize(path).map_err(|error| error.to_string())?;
    let (file_index, name) = register_file(path)?;
    let mut load_state = PluginLoadState {
        name,
        file_index,
        result: None,
    };
    let name = load_state.name.as_ptr();
    let previous_load = CURRENT_LOAD.replace(Some((&mut load_state).into()));
    let restore = DropGuard::new((), |()| CURRENT_LOAD.set(previous_load));
    // SAFETY: the caller guarantees that the library is safe to run, and `dlerror` returns a
    // non-null string after `dlopen` fails.
    unsafe {
        if dlopen(name, libc::RTLD_NOW | libc::RTLD_LOCAL).is_null() {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
        }
    }
    drop(restore);
    load_state
        .result
        .unwrap_or_else(|| apply_plugin(process::lock_runtime(), file_index))
}

unsafe extern "C-unwind" {
    /// libc's `dlopen`, declared as unwinding because a constructor may throw.
    fn dlopen(name: *const std::ffi::c_char, flags: std::ffi::c_int) -> *mut c_void;
}

/// Finds or adds `path` in [`FILES`]. Returns its index and the name to pass to `dlopen`.
fn register_file(path: PathBuf) -> Result<(usize, CString), String> {
    let metadata = fs::metadata(&path).map_err(|error| error.to_string())?;
    let _writer = process::lock_runtime();
    let mut files = FILES.lock();
    let is_same = |file: &PluginFile| {
        (file.metadata.dev(), file.metadata.ino()) == (metadata.dev(), metadata.ino())
    };
    if let Some(index) = files.iter().position(is_same) {
        let file = &mut files[index];
        if file.contents.is_some() && file.metadata.modified().ok() != metadata.modified().ok() {
            return Err(
                "it was overwritten in place after it was loaded; write a new file and rename it"
                    .into(),
            );
        }
        if file.contents.is_some() || file.path == path {
            file.metadata = metadata;
            return Ok((index, file.dlopen_name.clone()));
        }
    }
    // The dynamic linker matches a library by name before inode, so each new file at the same
    // path needs a unique spelling: a binary counter encoded in redundant slashes.
    let count = files.iter().filter(|file| file.path == path).count();
    let prefix = format!("{count:b}").replace('0', "/.").replace('1', "//.");
    let name = [
        prefix.into_bytes(),
        path.clone().into_os_string().into_vec(),
    ]
    .concat();
    let name = CString::new(name).expect("an existing path contains no NUL");
    files.push(PluginFile {
        path,
        metadata,
        dlopen_name: name.clone(),
        contents: None,
    });
    Ok((files.len() - 1, name))
}

/// Returns `true` if the image whose path `name` returns is the plug-in being opened.
pub(super) fn is_being_opened(name: impl FnOnce() -> Option<&'static CStr>) -> bool {
    // SAFETY: `CURRENT_LOAD` points into the frame of `open`, which is active on this thread.
    CURRENT_LOAD
        .get()
        .is_some_and(|load_state| name() == Some(unsafe { &load_state.as_ref().name }))
}

/// Applies or rejects the image that [`is_being_opened`], before its other constructors run.
pub(super) fn handle_image_load(writer: RuntimeLockGuard, contents: PluginContents) {
    let load_state = CURRENT_LOAD
        .take()
        .expect("`CURRENT_LOAD` is set while a plug-in is being opened")
        .as_ptr();
    // SAFETY: `load_state` points into the frame of `open`, which is active on this thread and
    // does not access it until `dlopen` returns.
    unsafe {
        FILES.lock()[(*load_state).file_index].contents = Some(contents);
        (*load_state).result = Some(apply_plugin(writer, (*load_state).file_index));
    }
}

fn apply_plugin(mut writer: RuntimeLockGuard, file_index: usize) -> PluginLoadResult {
    let (applied, classes, load_calls) = FILES.lock()[file_index]
        .contents
        .as_mut()
        .ok_or("it has no Objective-C metadata for gnustep-2, or was already loaded as a library")?
        .apply(&mut writer)?;
    drop(writer);
    // An exception that unwound through `dlopen` would leave the loader lock held.
    if exception::catch(|| load_calls.run_load_methods()).is_err() {
        let mut writer = RuntimeLockGuard::lock();
        if let Some(contents) = &mut FILES.lock()[file_index].contents {
            contents.load_threw = true;
        }
        let unlinked = writer.revert_patch(applied);
        drop(writer);
        thunk::retire_closures(unlinked, ());
        return Err(LOAD_EXCEPTION_MESSAGE.into());
    }
    Ok((applied, classes))
}

fn format_missing_class_error(dependent_kind: &str, class_name: &CStr) -> String {
    format!(
        "it has {dependent_kind} of {}, and no class has that name",
        class_name.to_string_lossy()
    )
}

impl PluginContents {
    pub fn new(
        classes: Vec<ClassDefinition>,
        categories: Vec<CategoryDefinition>,
        aliases: Vec<Alias>,
    ) -> Self {
        Self {
            classes,
            aliases,
            categories,
            ..Self::default()
        }
    }

    fn apply(
        &mut self,
        writer: &mut RuntimeLockGuard,
    ) -> Result<(Applied, Vec<Class>, PendingLoadCalls), String> {
        if self.load_threw {
            return Err(LOAD_EXCEPTION_MESSAGE.into());
        }
        self.link_classes(writer)?;
        let (mut patch, mut categories) = (Patch::default(), Vec::new());
        for category in &self.categories {
            let class = writer
                .find_including_unregistered(category.class_name)
                .ok_or_else(|| format_missing_class_error("a category", category.class_name))?;
            patch.add_category(class, &category.members);
            categories.push((
                class,
                category.record,
                find_load_method(&category.members.class),
            ));
        }
        let mut names = self.linked.iter().filter(|_| !self.was_accepted);
        let validation = names
            .try_for_each(|class| writer.check_name_available(class.name()))
            .and_then(|()| writer.validate_patch(&patch));
        validation.map_err(|error| error.to_string())?;

        let applied = writer.apply_patch(patch, |_, _| {});
        let mut load_calls = PendingLoadCalls::default();
        if !mem::replace(&mut self.was_accepted, true) {
            for &class in &self.linked {
                writer
                    .reserve_name(class)
                    .expect("`check_name` succeeded under the same lock");
                writer.register_class(class);
                load_calls.append(super::attach_deferred_categories(writer, class));
            }
            let mut unresolved = UNRESOLVED.lock();
            unresolved.aliases.append(&mut self.aliases);
            load_calls.append(unresolved.link(writer, Vec::new(), Vec::new()));
            load_calls.classes.splice(..0, self.linked.iter().copied());
            load_calls.append(mem::take(&mut self.own_categories));
            load_calls.categories.extend(categories);
        }
        Ok((applied, self.linked.clone(), load_calls))
    }

    /// Links the classes so that the image's own code can use them. Fails if a superclass is
    /// missing.
    fn link_classes(&mut self, writer: &mut RuntimeLockGuard) -> Result<(), String> {
        let own_classes: FxHashSet<_> = self
            .classes
            .iter()
            .map(|class| ptr::from_ref(class.storage.class))
            .collect();
        for class in &mut self.classes {
            if Class::from_header(class.storage.class).is_some() {
                // The dynamic linker has bound this symbol to another image's class.
                return Err(ClassError::NameTaken(class.name.to_string_lossy().into()).to_string());
            }
            if let Some(superclass @ Superclass::Pointer(record)) = class.superclass
                && !own_classes.contains(&ptr::from_ref(record))
            {
                superclass
                    .resolve(writer)
                    .map_err(|name| format_missing_class_error("a subclass", name))?;
            }
            class.is_anonymous = true;
        }
        let linked = UNRESOLVED
            .lock()
            .link_classes(writer, mem::take(&mut self.classes));
        let by_name: FxHashMap<_, _> = linked.iter().map(|&class| (class.name(), class)).collect();
        for category in self
            .categories
            .extract_if(.., |category| by_name.contains_key(category.class_name))
        {
            let class = by_name[category.class_name];
            writer.attach_category(class, &category.members);
            self.own_categories.categories.push((
                class,
                category.record,
                find_load_method(&category.members.class),
            ));
        }
        self.linked.extend(linked);
        Ok(())
    }
}
