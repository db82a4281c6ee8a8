use std::cell::Cell;
use std::panic::{catch_unwind, resume_unwind};
use std::ptr;

use crate::class::Id;

/// Tagged pointers, which are never deallocated.
const FIRST: Id = Id(ptr::without_provenance_mut(0x11));
const SECOND: Id = Id(ptr::without_provenance_mut(0x21));

struct DropCounter<'a>(&'a Cell<u32>);

impl Drop for DropCounter<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

macro_rules! define_exception_tests {
    ($name:ident, $($module:ident)::+) => {
        mod $name {
            use super::*;

            fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Id> {
                $($module)::+::catch(body).map_err(|caught| caught.get_object().unwrap())
            }

            fn throw(object: Id) {
                // SAFETY: the tests throw only nil and tagged values.
                unsafe { $($module)::+::throw(object) }
            }

            #[test]
            fn catch_returns_result_or_thrown_object() {
                assert_eq!(catch(|| [7_u64; 9]), Ok([7; 9]));
                assert_eq!(catch(|| throw(FIRST)), Err(FIRST));
                assert_eq!(catch(|| throw(Id::NIL)), Err(Id::NIL));
            }

            #[test]
            fn throw_unwinds_to_innermost_catch() {
                let outer = catch(|| {
                    assert_eq!(catch(|| throw(FIRST)), Err(FIRST));
                    throw(SECOND);
                });
                assert_eq!(outer, Err(SECOND));
            }

            #[test]
            fn throw_drops_captures_and_locals_once() {
                let drop_count = Cell::new(0);
                for round in 1..=40 {
                    let captured = DropCounter(&drop_count);
                    let caught = catch(|| {
                        let _moved = captured;
                        let _local = DropCounter(&drop_count);
                        throw(FIRST);
                    });
                    assert_eq!((caught, drop_count.get()), (Err(FIRST), 2 * round));
                }
            }

            #[test]
            fn catch_propagates_panic() {
                let payload = catch_unwind(|| catch(|| resume_unwind(Box::new(5_u8)))).unwrap_err();
                assert_eq!(payload.downcast_ref(), Some(&5_u8));
            }
        }
    };
}

define_exception_tests!(selected, crate::exception);
define_exception_tests!(portable, crate::exception::portable);
