//! Runtime-generated stubs, each of which is bound to one data record.
//!
//! An IMP is a code address with no context pointer, so a block or closure needs its own code
//! to serve as one. A stub loads the address of its record into a register, and jumps to the
//! address in the record's first word.
//!
//! Stubs are written one chunk at a time, before the chunk is made executable, so no page is
//! ever both writable and executable. Stubs and records are never freed: their users reuse
//! them. This module acquires no lock (P1).

use std::marker::PhantomData;
use std::sync::atomic::AtomicUsize;

use crate::sync::{AppendOnlyList, Relaxed, SignalSafeAllocator, const_fn};

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(loom), not(miri)) => {
        mod mapped;
        #[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
        #[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
        mod cpu;
        use mapped as memory;
    }
    _ => {
        mod non_executable;
        use non_executable as memory;
    }
}

/// Whether stubs can be called. If not, a stub's address only identifies its record.
pub const EXECUTABLE: bool = memory::EXECUTABLE;

const INITIAL_CHUNK_CAPACITY: usize = 128;
const MAX_CHUNK_CAPACITY: usize = 1 << 16;

/// The register in which a stub passes the address of its record.
#[derive(Clone, Copy)]
pub enum RecordRegister {
    /// A scratch register that holds no argument, for an assembly routine.
    Scratch,
    /// The register of the `_cmd` argument.
    Selector,
    /// The register of the `_cmd` argument, for a method that returns its result in memory.
    SelectorStret,
}

/// Records of type `T`, each with a stub.
pub struct Stubs<T> {
    chunks: AppendOnlyList<Chunk, SignalSafeAllocator>,
    records: PhantomData<T>,
}

struct Chunk {
    code: usize,
    records: usize,
    capacity: usize,
    /// The next free index. It may exceed `capacity`, and publishes no data.
    next_index: AtomicUsize,
}

impl<T: Sync> Stubs<T> {
    const_fn! {
        pub fn new() -> Self {
            Self { chunks: AppendOnlyList::new(), records: PhantomData }
        }
    }

    /// Allocates a stub and its record, which `create_record` builds from the stub's address.
    pub fn allocate_stub(
        &self,
        register: RecordRegister,
        create_record: impl FnOnce(usize) -> T,
    ) -> &'static T {
        loop {
            let newest = self.chunks.iter().next();
            if let Some(chunk) = newest
                && let index = chunk.next_index.fetch_add(1, Relaxed)
                && index < chunk.capacity
            {
                let record = chunk.record_ptr::<T>(index).cast_mut();
                let stub = chunk.code + index * memory::STRIDE + memory::get_entry_offset(register);
                // SAFETY: `fetch_add` reserved `index` for this call, and the chunk is never freed.
                return unsafe {
                    record.write(create_record(stub));
                    &*record
                };
            }
            let capacity = newest.map_or(INITIAL_CHUNK_CAPACITY, |chunk| {
                MAX_CHUNK_CAPACITY.min(chunk.capacity * 2)
            });
            let (code, records) = memory::allocate_chunk::<T>(capacity);
            self.chunks.push(Chunk {
                code,
                records,
                capacity,
                next_index: AtomicUsize::new(0),
            });
        }
    }

    /// Returns the record of the stub at `address`, or `None` if `address` is not a stub.
    ///
    /// # Safety
    ///
    /// `address` must be the address of a function, or of a stub from `allocate_stub`.
    #[inline]
    pub unsafe fn find_record(&self, address: usize) -> Option<&'static T> {
        self.chunks.iter().find_map(|chunk| {
            let index = address.wrapping_sub(chunk.code) / memory::STRIDE;
            // SAFETY: `address` is in this chunk, so `allocate_stub` initialized its record.
            (index < chunk.capacity).then(|| unsafe { &*chunk.record_ptr(index) })
        })
    }
}

impl Chunk {
    fn record_ptr<T>(&self, index: usize) -> *const T {
        std::ptr::with_exposed_provenance(self.records + index * size_of::<T>())
    }
}
