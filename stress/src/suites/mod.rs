//! The list of suites. Each uses only the C interface, so it runs on any runtime.

pub mod add;
mod associations;
mod churn;
pub mod class_chain;
mod classes;
mod contention;
pub mod epochs;
mod initialize;
mod load;
mod mixed;
mod objects;
pub mod optimized;
mod patches;
mod process;
pub mod random;
mod suspended;
pub mod swizzle;
mod tracked;
mod unlocked;
mod weak;

use serde::Serialize;

use self::add::Additions;
use self::associations::{Associations, ClassChanges, Reassociations, ShortLivedObjects};
use self::class_chain::{ClassChain, LookupPaths};
use self::classes::{BlockMethods, ClassListing, Disposals, Reparenting};
use self::initialize::FirstUse;
use self::mixed::MixedWorkload;
use self::objects::{Exceptions, Monitors, Pools, Properties, Structs};
use self::patches::{Hooks, Patching};
use self::process::ThreadExits;
use self::swizzle::{Exchanges, Replacements, Shuffle, WriteMode};
use self::tracked::ObjectTracker;
use self::weak::{DeallocRace, ReferentKind, WeakLoads};
use crate::context::SuiteContext;
use crate::event::CheckResult;
use crate::objc::Class;

/// A named test of one concurrency guarantee.
#[derive(Debug, Serialize)]
pub struct Suite {
    /// The name that `--suite` accepts.
    pub name: &'static str,
    /// The label (P1 to P7) of the guarantee that the suite primarily tests.
    pub promise: &'static str,
    /// A description of the property under test.
    pub claim: &'static str,
    #[serde(skip)]
    pub(crate) run: fn(&SuiteContext) -> CheckResult,
}

impl Suite {
    /// Returns the suite named `name`, if any.
    pub fn find_by_name(name: &str) -> Option<&'static Self> {
        SUITES.iter().find(|suite| suite.name == name)
    }
}

macro_rules! suites {
    ($($name:literal $promise:ident $claim:literal => $run:expr;)*) => {
        &[$(Suite { name: $name, promise: stringify!($promise), claim: $claim, run: $run }),*]
    };
}

/// Every suite, in the order in which they run.
pub static SUITES: &[Suite] = suites! {
    "frozen-writer" P1 "Lookups finish while a writer is suspended at any instruction"
        => suspended::probe_suspended_writer;
    "held-dlopen" P1 "Lookups finish, on new threads too, while a dlopen is blocked in +load"
        => load::probe_blocked_dlopen;
    "initialize-unrelated" P1 "One class's +initialize blocks no other class"
        => initialize::initialize_unrelated_class;
    "initialize-cycle" P1 "Two classes whose +initialize message each other both finish"
        => initialize::race_initialize_cycle;

    "replace" P2 "After a replacement, no subclass resolves to the old method"
        => |ctx| ctx.run_until_deadline(&Replacements::new(LookupPaths::All));
    "replace-writers" P2 "Racing replacements each return a different implementation"
        => |ctx| ctx.run_until_deadline(&Shuffle::new(WriteMode::Set, ctx.settings.threads));
    "exchange" P2 "No sender observes a partial exchange"
        => |ctx| ctx.run_until_deadline(&Exchanges::new(ClassChain::with_single_class, LookupPaths::Sends));
    "exchange-inherited" P2 "An exchange is atomic for subclasses, metaclasses and reflection"
        => |ctx| ctx.run_until_deadline(&Exchanges::new(ClassChain::with_new_root, LookupPaths::All));
    "exchange-writers" P2 "Racing exchanges lose no implementation"
        => |ctx| ctx.run_until_deadline(&Shuffle::new(WriteMode::Exchange, ctx.settings.threads));
    "add" P2 "Racing adds of different methods lose none"
        => |ctx| ctx.run_batches(500, 200, || Additions::new(2, 128));
    "add-same" P2 "Exactly one of several racing adds of one method succeeds"
        => add::race_adds_of_same_selector;
    "override" P2 "An override invalidates every cached inherited method"
        => add::race_overrides_with_sends;
    "category" P2 "A category's methods are attached atomically"
        => load::race_category_loads;
    "superclass" P2 "A superclass change is atomic for class, metaclass and descendants"
        => |ctx| ctx.run_batches(400, 100, Reparenting::new);
    "patch" P2 "A patch of several classes is applied and reverted atomically"
        => |ctx| ctx.run_until_deadline(&Patching::new());
    "hooks" P2 "Hooks on one method chain, and can be reverted in any order"
        => |ctx| ctx.run_until_deadline(&Hooks::new());
    "optimized-sends" P2 "Every change is atomic for sends that hotsend cc has inlined"
        => optimized::race_changes_with_optimized_sends;
    "register" P2 "Racing registrations lose no class, and a name has one class"
        => classes::race_class_registrations;
    "selectors" P2 "Racing registrations of a name return one selector"
        => classes::race_selector_registrations;
    "class-list" P2 "Each class is listed once while others are registered and disposed"
        => |ctx| ctx.run_until_deadline(&ClassListing::new(ctx.settings.threads));
    "initialize" P2 "+initialize runs once, superclass first, before any method"
        => |ctx| initialize::race_first_use(ctx, FirstUse::Send);
    "initialize-direct" P2 "A direct class method waits for another thread's +initialize"
        => |ctx| initialize::race_first_use(ctx, FirstUse::DirectMethod);
    "synchronized" P2 "@synchronized is mutually exclusive, even on an object's first use"
        => |ctx| {
            let class = Class::new(None);
            ctx.run_batches(5000, 100, || Monitors::new(class))
        };
    "struct-properties" P2 "A read of an atomic struct is never torn"
        => |ctx| ctx.run_until_deadline(&Structs::default());
    "exceptions" P2 "Each thread catches what it threw"
        => |ctx| ctx.run_until_deadline(&Exceptions::new(ctx.settings.threads));
    "random" P2 "Random calls on a random class tree are linearizable"
        => random::run_random_programs;

    "stable-pointers" P3 "Method and selector pointers stay valid as a class grows"
        => add::check_pointer_stability;
    "block-methods" P3 "An IMP created from a block runs that block"
        => |ctx| ctx.run_until_deadline(&BlockMethods::new(ctx.settings.threads));
    "retain-release" P3 "A shared object is deallocated once, after its last release"
        => objects::race_retain_release;
    "weak" P3 "A weak load that races the last release returns a live object or nil"
        => |ctx| ctx.run_until_deadline(&WeakLoads::new(ReferentKind::Object));
    "weak-blocks" P3 "A weak load that races the last release returns a live block or nil"
        => |ctx| ctx.run_until_deadline(&WeakLoads::new(ReferentKind::Block));
    "weak-dealloc" P3 "A deallocating object loads as nil while its weak variables change"
        => |ctx| ctx.run_until_deadline(&DeallocRace::new());
    "properties" P3 "An atomic getter that races a setter returns a live object"
        => |ctx| ctx.run_until_deadline(&Properties::new());
    "associations" P3 "An atomic association get that races a set returns a live object"
        => |ctx| ctx.run_until_deadline(&Associations::new());
    "associations-first" P3 "Racing first associations create one entry and leak no value"
        => associations::race_first_sets;
    "set-class" P3 "Associations and monitors survive object_setClass"
        => |ctx| ctx.run_until_deadline(&ClassChanges::new());

    "dispose" P4 "A disposed class leaks no memory and leaves no cached method"
        => |ctx| ctx.run_until_deadline(&Disposals::new(ctx.settings.threads));
    "short-lived" P4 "Associations, monitors and weak references are freed with their object"
        => |ctx| ctx.run_until_deadline(&ShortLivedObjects(ObjectTracker::new()));
    "pools" P4 "A pop releases all that is autoreleased during it"
        => |ctx| ctx.run_until_deadline(&Pools(ObjectTracker::new()));
    "mixed" P4 "All steady-state workloads pass together, in bounded memory"
        => |ctx| ctx.run_until_deadline(&MixedWorkload::new(ctx));

    "unlocked-load" P5 "+load runs under no lock"
        => unlocked::probe_blocked_load;
    "unlocked-resolver" P5 "A resolver runs under no lock"
        => unlocked::probe_blocked_resolver;
    "unlocked-dealloc" P5 "The -dealloc of a replaced value runs under no lock"
        => unlocked::probe_blocked_dealloc;
    "unlocked-retain" P5 "The -retain that a getter sends runs under no lock"
        => unlocked::probe_blocked_retain;
    "unlocked-copy" P5 "The -copy that a setter sends runs under no lock"
        => unlocked::probe_blocked_copy;
    "associations-reentry" P5 "Old values are released per their old policy, and may reenter"
        => |ctx| ctx.run_until_deadline(&Reassociations(ObjectTracker::new()));
    "initialize-reentry" P5 "A getter or weak store may run a +initialize that reenters it"
        => initialize::reenter_from_initialize;
    "initialize-throws" P5 "When +initialize throws, the sender catches it and waiters resume"
        => initialize::throw_from_initialize;

    "frozen-neighbour" P6 "Object operations finish while an unrelated thread is suspended"
        => suspended::probe_suspended_unrelated_thread;
    "contention-cpu" P6 "CPU time per write or lock grows at most 3x from 2 to 256 threads"
        => contention::check_cpu_growth;
    "contention-stalls" P6 "No write or lock stalls for over twice as long as a pthread mutex"
        => contention::check_stalls;
    "contention-waiters" P6 "Threads that wait for a lock, a monitor or +initialize use no CPU"
        => contention::waiters::check_idle_waiters;

    "dlopen" P7 "With dlopen on every thread and inside +load, each +load runs once"
        => load::race_nested_dlopen;
    "fork" P7 "The child of a fork can use the runtime, regardless of other threads"
        => process::race_fork_with_writers;
    "thread-exit" P7 "An exiting thread drains its pools, and its destructors can use the runtime"
        => |ctx| ctx.run_until_deadline(&ThreadExits::new());
};
