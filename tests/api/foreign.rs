//! Dynamic sends to compiled methods.

use hotsend::{Dynamic, Object, Result, Retained, Weak};

use crate::support::{compile_and_load_plugin, expect_error_message};

fn send_foreign(object: &Object, selector: &str, arguments: &[Dynamic]) -> Result<Dynamic> {
    // SAFETY: the tests define these methods, which are safe to call with the values passed.
    unsafe { object.send_dynamic_foreign(selector, arguments) }
}

fn create_compiled_instance(name: &str, methods: &str) -> Retained {
    hotsend::export_class!(static ROOT = "RootOfRust");
    static DEFINED: std::sync::Once = std::sync::Once::new();
    DEFINED.call_once(|| {
        let class = hotsend::Class::define::<()>("RootOfRust");
        class.exported_as(&ROOT).register().unwrap();
    });
    let source = format!(
        "typedef struct {{ long id; float weights[3]; double scale; }} Big;
         typedef union {{ int whole; float part; }} Either;
         RUST_CLASS(RootOfRust) @end
         @interface {name} : RootOfRust @end
         @implementation {name} {methods} @end"
    );
    let class = compile_and_load_plugin(name, &source).classes[0];
    Retained::new(
        send_foreign(class.object(), "new", &[])
            .unwrap()
            .as_object()
            .unwrap(),
    )
}

#[test]
fn foreign_send_converts_values_by_type_encoding() {
    let object = create_compiled_instance(
        "Converter",
        "- (Big)scale:(Big)big by:(unsigned char)by { big.id *= by; big.weights[2] *= by; return big; }
         - (short)negate:(short)n { return -n; }
         - (const char *)skip:(const char *)text { return text + 1; }
         - (Class)classFor:(SEL)sel of:(id)object { return sel ? object_getClass(object) : Nil; }
         - (Either)either { __builtin_trap(); }",
    );
    let big = |id: i64, last: f64| {
        let weights = Dynamic::Struct(vec![0.5.into(), 1.5.into(), last.into()]);
        Dynamic::Struct(vec![id.into(), weights, 0.1.into()])
    };
    let scale = |arguments: &[Dynamic]| send_foreign(&object, "scale:by:", arguments);
    assert_eq!(scale(&[big(7, 2.5), 200.into()]).unwrap(), big(1400, 500.0));
    assert_eq!(
        send_foreign(&object, "negate:", &[3.into()]).unwrap(),
        Dynamic::Int(-3)
    );
    assert_eq!(
        send_foreign(&object, "skip:", &[c"abc".into()]).unwrap(),
        c"bc".into()
    );
    let class_for =
        |sel| send_foreign(&object, "classFor:of:", &[sel, object.clone().into()]).unwrap();
    assert_eq!(
        class_for(hotsend::Sel::named("any").unwrap().into()),
        object.class().into()
    );
    assert_eq!(class_for(Dynamic::Nil), Dynamic::Nil);

    assert_eq!(
        expect_error_message(scale(&[big(1, 1.0), 256.into()])),
        "-[Converter scale:by:]: argument 2 must be `C`, not Int(256)"
    );
    assert!(
        expect_error_message(scale(&[Dynamic::Struct(vec![]), 1.into()])).contains("argument 1")
    );
    assert!(expect_error_message(scale(&[])).contains("expected 2 arguments, found 0"));
    assert!(
        expect_error_message(send_foreign(&object, "either", &[]))
            .contains("cannot be converted to Dynamic")
    );
    assert!(
        expect_error_message(send_foreign(&object, "absent", &[]))
            .contains("-[Converter absent]: unrecognized")
    );
    assert!(expect_error_message(object.send_dynamic("negate:", &[3.into()])).contains("negate:"));
}

#[test]
fn foreign_send_follows_method_family_ownership() {
    let object = create_compiled_instance(
        "Producer",
        "- (id)newThing { return [Producer new]; }
         - (id)thing { return [Producer new]; }
         - (id)initAsAnother { return [Producer new]; }
         - (void)fail { @throw self; }",
    );
    for selector in ["newThing", "thing", "initAsAnother"] {
        let result = send_foreign(&object, selector, &[]).unwrap();
        let weak = Weak::new(result.as_object().unwrap());
        assert!(weak.upgrade().is_some(), "{selector}");
        drop(result);
        assert!(weak.upgrade().is_none(), "{selector}");
    }
    let error = send_foreign(&object, "fail", &[]).unwrap_err();
    assert_eq!(error.exception(), Some(&*object));
    let weak = Weak::new(&*object);
    drop((error, object));
    assert!(weak.upgrade().is_none());
}

#[test]
fn out_parameter_object_lives_until_caller_pool_drains() {
    let object = create_compiled_instance(
        "Lending",
        "- (void)lend:(__autoreleasing id *)out { *out = [Lending new]; }",
    );
    let weak = hotsend::autoreleasepool(|| {
        let mut out_object = std::ptr::null_mut::<std::ffi::c_void>();
        send_foreign(
            &object,
            "lend:",
            &[Dynamic::Pointer((&raw mut out_object).cast())],
        )
        .unwrap();
        // SAFETY: the enclosing autorelease pool keeps `out_object` alive.
        let weak = Weak::new(unsafe { hotsend::Object::from_ptr(out_object) }.unwrap());
        assert!(weak.upgrade().is_some());
        weak
    });
    assert!(weak.upgrade().is_none());
}
