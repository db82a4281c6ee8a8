//! Safe Rust may define a method with any signature under a selector that the runtime or Foundation
//! sends. Each such send must then fail or make a valid call.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::hint::black_box;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, ptr};

use hotsend::foundation::{self, Keys, Mapping, Model, NSDictionary, NSNumber, NSSet, NSString};
use hotsend::{
    Arguments, Class, Defined, Dynamic, Message, Patch, Result, Retained, Returned, Sel,
    autoreleasepool,
};

use crate::support::{DropCounter, DropToken, compile_and_load_plugin, expect_error_message};

/// Not the address of anything, so a sender that dereferences it crashes.
const INVALID_ADDRESS: usize = 0x1000;

static CALL_COUNT: AtomicUsize = AtomicUsize::new(0);

hotsend::plain_struct! {
    #[derive(Debug)]
    struct Triple { first: usize, second: usize, third: usize }
}

/// A result type, with the value that does the most harm if it is read as another type.
trait Sample: Returned {
    fn create_sample() -> Self;
}

macro_rules! impl_samples {
    ($($type:ty = $value:expr;)*) => {$(
        impl Sample for $type {
            fn create_sample() -> Self {
                $value
            }
        }
    )*};
}

impl_samples! {
    () = Default::default();
    bool = true;
    usize = INVALID_ADDRESS;
    *mut () = ptr::without_provenance_mut(INVALID_ADDRESS);
    CString = c"sample text".into();
    Class = NSDictionary::class();
    Retained = Retained::erase(NSString::new("an object of an unexpected class"));
    Triple = Triple { first: INVALID_ADDRESS, second: INVALID_ADDRESS, third: INVALID_ADDRESS };
}

/// Dereferences every pointer in `arguments`, and returns a sample.
fn run_method<R: Sample>(arguments: &dyn std::fmt::Debug) -> R {
    CALL_COUNT.fetch_add(1, Relaxed);
    black_box(format!("{arguments:?}"));
    R::create_sample()
}

type DefineMethod = fn(Class, &str) -> Result<()>;

fn define_method<A: Arguments, R: Sample, const HAS_CAPTURES: bool>(
    class: Class,
    name: &str,
) -> Result<()>
where
    for<'a> A::Refs<'a>: std::fmt::Debug,
{
    let (message, capture) = (Message::<A, R>::named(name)?, 0_u8);
    let patch = if HAS_CAPTURES {
        Patch::new().add(class, &message, move |_, arguments| {
            run_method::<R>(&(capture, arguments))
        })
    } else {
        Patch::new().add(class, &message, |_, arguments| run_method::<R>(&arguments))
    };
    patch.commit().map(drop)
}

/// Returns a definition function for each signature with `argument_count` arguments.
fn list_signatures(argument_count: usize) -> Vec<DefineMethod> {
    macro_rules! with_each_result {
        ($($arguments:ty, $has_captures:literal;)*) => {
            vec![$(
                define_method::<$arguments, (), $has_captures>,
                define_method::<$arguments, bool, $has_captures>,
                define_method::<$arguments, usize, $has_captures>,
                define_method::<$arguments, *mut (), $has_captures>,
                define_method::<$arguments, CString, $has_captures>,
                define_method::<$arguments, Class, $has_captures>,
                define_method::<$arguments, Retained, $has_captures>,
                define_method::<$arguments, Triple, $has_captures>,
            )*]
        };
    }
    type Nullable = Option<Retained>;
    match argument_count {
        0 => with_each_result! { (), false; (), true; },
        1 => {
            with_each_result! { Nullable, true; usize, false; Sel, false; CString, true; Class, false; }
        }
        2 => with_each_result! { (Nullable, CString), false; },
        _ => Vec::new(),
    }
}

/// Returns the selectors that the library's source names, and those that it derives from a key.
fn collect_sent_selectors() -> BTreeSet<String> {
    let derived_names = [
        "value",
        "getValue",
        "isValue",
        "_value",
        "setValue:",
        "_setValue:",
        "countOfValue",
        "objectInValueAtIndex:",
        "keyPathsForValuesAffectingAge",
        "automaticallyNotifiesObserversOfAge",
        "getAge",
        "action:second:",
    ];
    let mut names = BTreeSet::from(derived_names.map(String::from));
    for entry in walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")) {
        let path = entry.unwrap().into_path();
        let source = fs::read_to_string(&path).unwrap_or_default();
        let markers: &[&str] = match path.ends_with("well_known.rs") {
            true => &["= c\""],
            false => &["Message::foreign(\"", "Sel::register(c\""],
        };
        for rest in markers
            .iter()
            .flat_map(|marker| source.split(marker).skip(1))
        {
            names.insert(rest.split('"').next().unwrap().into());
        }
    }
    for expected in [
        "copyWithZone:",
        "initWithCoder:",
        ".cxx_construct",
        "willChangeValueForKey:",
    ] {
        assert!(names.contains(expected), "the scan missed {expected}");
    }
    names
}

const DRIVER_SOURCE: &str = r#"#import <Foundation/Foundation.h>
#import <objc/runtime.h>
#pragma clang diagnostic ignored "-Warc-performSelector-leaks"
#define TRY(...) @try { (void)(__VA_ARGS__); } @catch (id exception) { failure_count++; }
@interface SignatureDriver : NSObject
@property(copy) id copied;
@end
@implementation SignatureDriver
- (void)observeValueForKeyPath:(id)path ofObject:(id)object change:(id)change context:(void *)context {}
+ (long)exercise:(id)object selector:(SEL)sel {
  long failure_count = 0;
  NSArray *pair = @[ object, object ];
  SignatureDriver *driver = [self new];
  // A method of the init family would consume the receiver.
  if (sel && strncmp(sel_getName(sel), "init", 4)) {
    NSNotificationCenter *center = [NSNotificationCenter new];
    [center addObserver:object selector:sel name:nil object:nil];
    TRY([center postNotificationName:@"Name" object:nil]);
    TRY([pair makeObjectsPerformSelector:sel withObject:@"argument"]);
    TRY([pair sortedArrayUsingSelector:sel]);
    TRY([pair sortedArrayUsingDescriptors:@[ [NSSortDescriptor sortDescriptorWithKey:nil ascending:YES selector:sel] ]]);
    NSTimer *timer = [NSTimer scheduledTimerWithTimeInterval:1e6 target:object selector:sel userInfo:nil repeats:NO];
    TRY([timer fire]);
    NSInvocation *invocation = [NSInvocation invocationWithMethodSignature:[NSMethodSignature signatureWithObjCTypes:"@@:@"]];
    invocation.selector = sel;
    [invocation retainArguments];
    TRY([invocation invokeWithTarget:object]);
    if (class_respondsToSelector(object_getClass(object), @selector(performSelector:)))
      TRY([[object performSelector:sel withObject:@"first" withObject:@"second"] class]);
  }
  TRY([pair valueForKeyPath:@"@max.self"]);
  TRY([pair valueForKey:@"value"]);
  TRY([pair setValue:@"text" forKey:@"value"]);
  TRY([pair setValue:@4096 forKey:@"value"]);
  TRY([pair filteredArrayUsingPredicate:[NSPredicate predicateWithFormat:@"SELF < 1"]]);
  TRY([NSKeyedUnarchiver unarchiveObjectWithData:[NSKeyedArchiver archivedDataWithRootObject:object]]);
  if (class_respondsToSelector(object_getClass(object), @selector(copy))) TRY(driver.copied = object);
  if (class_respondsToSelector(object_getClass(object), @selector(performSelector:))) {
    TRY([object mutableCopy]);
    TRY([[object_getClass(object) new] class]);
    TRY([object isKindOfClass:self]);
    TRY([object addObserver:driver forKeyPath:@"value" options:NSKeyValueObservingOptionNew context:NULL]);
    TRY([[object mutableArrayValueForKey:@"value"] addObject:@1]);
    TRY([object addObserver:driver forKeyPath:@"age" options:NSKeyValueObservingOptionNew context:NULL]);
    TRY([object setValue:@2 forKey:@"age"]);
  }
  return failure_count;
}
@end"#;

// SAFETY: the driver's method catches every exception, and accepts any object, with no selector or
// one that reaches Rust code.
static EXERCISE: Message<(Retained, Option<Sel>), isize> =
    unsafe { Message::foreign("exercise:selector:") };

/// Runs each operation that sends messages to `class` or its instances. Returns how many failed.
fn exercise_class(driver: Class, class: Defined<()>, sel: Option<Sel>) -> usize {
    let instance = class.create(()).unwrap();
    let (object, keys, model) = (instance.object(), Keys::of(&*instance), Model::new(class));
    let observing = keys.observe("age", |_, _| {});
    let outcomes = [
        observing.is_ok(),
        keys.set("age", 1.into()).is_ok(),
        keys.get("value").is_ok(),
        NSDictionary::new([(instance.clone(), NSNumber::new(1))]).is_ok(),
        NSSet::new([instance.clone(), class.create(()).unwrap()]).is_ok(),
        foundation::describe(object).is_ok(),
        foundation::write_json(object).is_ok(),
        model.read_json(r#"{"age": 1}"#).is_ok(),
        model.write_json(&instance).is_ok(),
        model.describe(&instance).is_ok(),
        (model.archive(&instance)).is_ok_and(|archive| model.unarchive(archive).is_ok()),
    ];
    let failure_count = driver.send(&EXERCISE, (object, sel)).unwrap();
    outcomes
        .iter()
        .filter(|&&has_succeeded| !has_succeeded)
        .count()
        + failure_count as usize
}

#[test]
fn library_sends_check_random_rust_signatures() {
    const SIGNATURES_PER_SELECTOR: usize = 4;
    let driver = compile_and_load_plugin("signature-driver", DRIVER_SOURCE).classes[0];
    let seed = std::env::var("HOTSEND_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut class_count, mut failure_count) = (0, 0);
    for name in collect_sent_selectors() {
        let mut signatures = list_signatures(name.matches(':').count());
        random.shuffle(&mut signatures);
        for define in signatures.into_iter().take(SIGNATURES_PER_SELECTOR) {
            class_count += 1;
            let class_name = format!("RandomSignature{class_count}");
            let builder = match random.u8(..4) {
                0 => Class::define::<()>(&class_name),
                1 => foundation::subclass(&class_name),
                _ => foundation::subclass(&class_name).model(Mapping::new()),
            };
            let class = builder
                .property("age", |_| 1_u32, |_, _| ())
                .register()
                .unwrap();
            // A reserved selector, or an override of compiled code, is rejected.
            let [has_instance_method, has_class_method] =
                [*class, class.meta()].map(|side| define(side, &name).is_ok());
            if !has_instance_method && !has_class_method {
                continue;
            }
            let proxy = foundation::subclass::<()>(&format!("{class_name}Proxy")).standing_in_for(
                *class,
                |_, _, arguments| {
                    run_method::<()>(&arguments);
                    Ok(Dynamic::Int(INVALID_ADDRESS as i128))
                },
            );
            let proxy = proxy.register().unwrap();
            let sel = has_instance_method.then(|| Sel::named(&name).unwrap());
            let forwarded_sel = sel.filter(|&sel| !proxy.responds_to(sel));
            for (class, sel) in [(class, sel), (proxy, forwarded_sel)] {
                failure_count += autoreleasepool(|| exercise_class(driver, class, sel));
            }
        }
    }
    assert!(failure_count > 100 && CALL_COUNT.load(Relaxed) > 100);
}

#[test]
fn copy_with_zone_must_return_an_object() {
    let create_dictionary =
        |class: Defined<()>| NSDictionary::new([(class.create(())?, NSNumber::new(1))]);
    let returns_integer = foundation::subclass::<()>("IntegerCopy")
        .method(&Message::<*mut (), usize>::new("copyWithZone:"), |_, _| {
            INVALID_ADDRESS
        });
    let returns_integer = returns_integer.register().unwrap();
    let proxy = foundation::subclass::<()>("IntegerCopyProxy")
        .standing_in_for(*returns_integer, |_, _, _| {
            Ok(Dynamic::Int(INVALID_ADDRESS as i128))
        });
    for class in [returns_integer, proxy.register().unwrap()] {
        assert_eq!(
            expect_error_message(create_dictionary(class)),
            format!(
                "-[{} copyWithZone:]: its signature \"Q@:^v\" does not match the arguments and result of this send",
                *class
            )
        );
    }
    let returns_object = foundation::subclass::<()>("ObjectCopy").method(
        &Message::<*mut (), Retained>::new("copyWithZone:"),
        |this, _| Retained::new(this.object()),
    );
    assert_eq!(
        create_dictionary(returns_object.register().unwrap())
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn dependent_keys_are_checked_and_followed_only_through_rust_getters() {
    fn observe_age<R: Returned>(
        name: &str,
        get_paths: fn() -> Result<R>,
    ) -> Result<foundation::Observing> {
        let message = Message::<(), R>::new("keyPathsForValuesAffectingAge");
        let class = foundation::subclass::<()>(name)
            .getter("age", |_| 1_u32)
            .getter("twin", |this| Retained::new(this.object()))
            .class_method(&message, move |_, ()| get_paths());
        Keys::of(&*class.register()?.create(())?).observe("age", |_, _| {})
    }
    let errors = [
        (
            observe_age("IntegerPaths", || Ok(INVALID_ADDRESS)),
            "does not match",
        ),
        (
            observe_age("StringPaths", || Ok(NSString::new("twin"))),
            "NSSet",
        ),
        (
            observe_age("CompiledPaths", || {
                NSSet::new([NSString::new("class.new.age")])
            }),
            "not written in Rust",
        ),
    ];
    for (result, expected) in errors {
        let message = expect_error_message(result);
        assert!(message.contains(expected), "{message}");
    }
    drop(observe_age("RustPaths", || NSSet::new([NSString::new("twin.age")])).unwrap());
}

#[test]
fn object_copy_does_not_duplicate_rust_state() {
    unsafe extern "C-unwind" {
        fn object_copy(object: *mut std::ffi::c_void, extra_bytes: usize) -> *mut std::ffi::c_void;
    }
    let class = Class::define::<DropToken>("CopiedState")
        .register()
        .unwrap();
    let drop_counter = DropCounter::default();
    let original = class.create(drop_counter.create_token()).unwrap();
    // SAFETY: `original` is live.
    assert!(unsafe { object_copy(original.object().as_ptr().as_ptr(), 0) }.is_null());
    assert_eq!(drop_counter.count(), 0);
    drop(original);
    assert_eq!(drop_counter.count(), 1);
}

#[test]
fn proxy_cannot_return_a_raw_pointer_as_a_c_string() {
    // SAFETY: only the proxy below receives this message.
    static TITLE: Message<(), CString> = unsafe { Message::foreign("title") };
    let model = Class::define::<()>("Titled").getter("title", |_| CString::default());
    let proxy = foundation::subclass::<()>("TitledProxy").standing_in_for(
        *model.register().unwrap(),
        |_, _, _| {
            Ok(Dynamic::Pointer(ptr::without_provenance_mut(
                INVALID_ADDRESS,
            )))
        },
    );
    let proxy = proxy.register().unwrap().create(()).unwrap();
    assert!(expect_error_message(proxy.send(&TITLE, ())).contains("title must return `r*`"));
}
