//! How a method is cached and whether it is patched, stored in one atomic byte.

use crate::sync::tuning::{IDLE_SAMPLE_THRESHOLD, INDIRECT_THRESHOLD};
use crate::sync::{Acquire, AtomicU8, Relaxed, Release};

/// What a cache entry for a method may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CacheMode {
    /// A copy of the IMP.
    Direct,
    /// No copy of the IMP. An unpatched method is cached by `Method` pointer, so replacing it
    /// visits no class, and sending it is slightly slower (*indirect-entries*).
    Indirect,
    /// A copy of the IMP, once no writer that saw `Indirect` is running (*idle-method-recheck*). A
    /// reader sets this mode when the replacements have stopped, and the next one ends it.
    Idle,
}

/// Whether a method has a [patch stack](super::patch). It never loses one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PatchState {
    Unpatched,
    Patched,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Fields {
    /// In mode `Direct`, the number of replacements. In mode `Indirect`, the number of sends that
    /// were sampled since the last replacement.
    count: u8,
    cache_mode: CacheMode,
    patch_state: PatchState,
}

impl Fields {
    const IDLE_BIT: u8 = 1 << 5;
    const INDIRECT_BIT: u8 = 1 << 6;
    const PATCHED_BIT: u8 = 1 << 7;

    #[inline]
    fn unpack(bits: u8) -> Self {
        Self {
            count: bits % Self::IDLE_BIT,
            cache_mode: match (bits & Self::INDIRECT_BIT, bits & Self::IDLE_BIT) {
                (0, 0) => CacheMode::Direct,
                (0, _) => CacheMode::Idle,
                _ => CacheMode::Indirect,
            },
            patch_state: match bits & Self::PATCHED_BIT {
                0 => PatchState::Unpatched,
                _ => PatchState::Patched,
            },
        }
    }

    #[inline]
    fn is_indirectly_cached(self) -> bool {
        (self.cache_mode, self.patch_state) == (CacheMode::Indirect, PatchState::Unpatched)
    }

    fn pack(self) -> u8 {
        const { assert!(INDIRECT_THRESHOLD < Self::IDLE_BIT && IDLE_SAMPLE_THRESHOLD < Self::IDLE_BIT) };
        self.count
            | (u8::from(self.cache_mode == CacheMode::Idle) * Self::IDLE_BIT)
            | (u8::from(self.cache_mode == CacheMode::Indirect) * Self::INDIRECT_BIT)
            | (u8::from(self.patch_state == PatchState::Patched) * Self::PATCHED_BIT)
    }
}

/// The replacement count, cache mode and patch state of a method. It changes under the
/// runtime lock, except in `record_sample`.
pub(crate) struct MethodState(AtomicU8);

impl MethodState {
    /// Creates the state of an unpatched, directly cached method.
    pub fn new() -> Self {
        Self(AtomicU8::new(0))
    }

    #[inline]
    fn load_fields(&self) -> Fields {
        Fields::unpack(self.0.load(Relaxed))
    }

    /// Returns what caches may hold (*indirect-entries*).
    ///
    /// ORDERING: apart from the change to `Idle`, the result changes only during a write on the
    /// selector's sequence counter, and a read stamp of that counter orders every use.
    #[inline]
    pub fn cache_mode(&self) -> CacheMode {
        self.load_fields().cache_mode
    }

    /// Records that a send through the method was sampled. The method becomes idle after enough
    /// samples with no replacement in between.
    #[cold]
    pub fn record_sample(&self) {
        self.update_indirect(|fields| {
            fields.count += 1;
            if fields.count == IDLE_SAMPLE_THRESHOLD {
                fields.cache_mode = CacheMode::Idle;
            }
        });
    }

    /// Records a replacement of the IMP that invalidates no cache.
    #[inline]
    pub fn reset_sample_count(&self) {
        if self.0.load(Relaxed) != Fields::INDIRECT_BIT {
            std::hint::cold_path();
            self.update_indirect(|fields| fields.count = 0);
        }
    }

    /// Applies `update` atomically, if the method is unpatched and in mode `Indirect`.
    fn update_indirect(&self, update: impl Fn(&mut Fields)) {
        _ = self.0.try_update(Relaxed, Relaxed, |bits| {
            let mut fields = Fields::unpack(bits);
            fields.is_indirectly_cached().then(|| {
                update(&mut fields);
                fields.pack()
            })
        });
    }

    /// Returns `true` if the method is cached by pointer. The caller must hold the runtime lock.
    #[inline]
    pub fn is_indirectly_cached(&self) -> bool {
        self.load_fields().is_indirectly_cached()
    }

    /// Returns `true` if the IMP has ever been replaced or patched. Ordered like
    /// `cache_mode`.
    pub fn was_replaced(&self) -> bool {
        self.0.load(Relaxed) != 0
    }

    #[inline]
    pub fn is_patched(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `mark_patched` and `record_replacement`.
        Fields::unpack(self.0.load(Acquire)).patch_state == PatchState::Patched
    }

    /// Updates the state for a replacement of the IMP. A write on the selector's sequence counter
    /// must be in progress.
    pub fn record_replacement(&self) {
        let old_fields = self.load_fields();
        let mut fields = old_fields;
        match fields.patch_state {
            PatchState::Patched => fields.cache_mode = CacheMode::Direct,
            PatchState::Unpatched
                if fields.cache_mode == CacheMode::Direct
                    && fields.count + 1 < INDIRECT_THRESHOLD =>
            {
                fields.count += 1
            }
            PatchState::Unpatched => (fields.cache_mode, fields.count) = (CacheMode::Indirect, 0),
        }
        if fields != old_fields {
            // ORDERING: Release pairs with the Acquire in `is_patched`.
            self.0.store(fields.pack(), Release);
        }
    }

    /// Marks the method as patched. The bottom patch entry must exist, and the caller must then
    /// commit a mutation of the method.
    ///
    /// The cache mode stays unchanged until that commit: a cache fill may still hold an IMP that
    /// was replaced without a write on the selector's sequence counter.
    pub fn mark_patched(&self) {
        let fields = Fields {
            patch_state: PatchState::Patched,
            ..self.load_fields()
        };
        // ORDERING: Release pairs with the Acquire in `is_patched`.
        self.0.store(fields.pack(), Release);
    }
}
