// The documented results of the object and block functions for nil arguments.
#include "support.h"
#include <Block.h>
#include <Block_private.h>
#include <objc/objc-arc.h>
#include <objc/objc-sync.h>

static void test_lifecycle_functions_accept_nil(Class cls, id object) {
  id instances[1] = {nil};
  void *bytes[4] = {0};
  CHECK(!class_createInstances(Nil, 0, instances, 1) && !instances[0]);
  CHECK(!class_createInstances(cls, 0, NULL, 1));
  CHECK(!objc_constructInstance(Nil, bytes) && !objc_constructInstance(cls, NULL));
  CHECK(!objc_destructInstance(nil) && !object_copy(nil, 0));
  CHECK(!object_isClass(nil));
  object_setClass(object, Nil);
  CHECK(!objc_duplicateClass(Nil, "Copy", 0) && !objc_duplicateClass(cls, NULL, 0));
  objc_send_initialize(nil);
}

static void test_per_object_functions_accept_nil(Class cls, id object) {
  SEL name = sel_registerName("own");
  IMP imp = class_getMethodImplementation(cls, @selector(init));
  CHECK(!object_addMethod_np(nil, name, imp, "@@:"));
  CHECK(!object_addMethod_np(object, NULL, imp, "@@:"));
  CHECK(!object_addMethod_np(object, name, NULL, "@@:"));
  CHECK(!object_replaceMethod_np(nil, name, imp, "@@:"));
  CHECK(!object_clone_np(nil) && !object_getPrototype_np(nil));
  CHECK(!object_getPrototype_np(object));
  CHECK(!method_getDescription(NULL) && !method_getTypedSelector_np(NULL));
  CHECK(!sel_isMapped(NULL));
}

static void test_ivar_and_association_functions_accept_nil(Class cls, id object) {
  object_setIvarWithStrongDefault(nil, class_getInstanceVariable(cls, "isa"), object);
  object_setIvarWithStrongDefault(object, NULL, object);
  CHECK(!object_setInstanceVariableWithStrongDefault(nil, "isa", object));
  CHECK(!object_setInstanceVariableWithStrongDefault(object, NULL, object));
  objc_setAssociatedObject(nil, "key", object, OBJC_ASSOCIATION_RETAIN);
  CHECK(!objc_getAssociatedObject(nil, "key"));
  objc_removeAssociatedObjects(nil);
}

static void test_arc_functions_accept_nil(Class cls, id object) {
  id (*const identity_functions[])(id) = {
      objc_retain, objc_retain_fast_np, objc_retainBlock, objc_autorelease,
      objc_retainAutorelease, objc_autoreleaseReturnValue,
      objc_retainAutoreleaseReturnValue, objc_retainAutoreleasedReturnValue,
      objc_unsafeClaimAutoreleasedReturnValue};
  void *pool = objc_autoreleasePoolPush();
  for (size_t i = 0; i < COUNT(identity_functions); i++)
    CHECK(!identity_functions[i](nil));
  CHECK_EQ(objc_arc_autorelease_count_np(), 0);
  CHECK_EQ(objc_arc_autorelease_count_for_object_np(nil), 0);
  objc_autoreleasePoolPop(pool);

  objc_release(nil);
  objc_release_fast_np(nil);
  CHECK(!objc_release_fast_no_destroy_np(nil) && !object_getRetainCount_np(nil));
  CHECK(!objc_delete_weak_refs(nil));

  id weak;
  CHECK(!objc_initWeak(&weak, nil) && !objc_storeWeak(&weak, nil));
  CHECK(!objc_loadWeak(&weak) && !objc_loadWeakRetained(&weak));
  objc_destroyWeak(&weak);

  CHECK_EQ(objc_sync_enter(nil), OBJC_SYNC_SUCCESS);
  CHECK(objc_sync_try_enter(nil));
  CHECK_EQ(objc_sync_exit(nil), OBJC_SYNC_SUCCESS);
}

static void test_block_functions_accept_nil(Class cls, id object) {
  CHECK(!_Block_copy(NULL) && !_Block_isDeallocating(NULL));
  _Block_release(NULL);
  CHECK(!_Block_has_signature(NULL) && !_Block_signature(NULL));
  CHECK(!block_getType_np(NULL) && !block_copyIMPTypeEncoding_np(nil));
  CHECK(!imp_implementationWithBlock(nil));
  CHECK(!imp_getBlock(NULL) && !imp_removeBlock(NULL));
}

int main(void) {
  id object = [Root new];
  void (*groups[])(Class, id) = {test_lifecycle_functions_accept_nil, test_per_object_functions_accept_nil, test_ivar_and_association_functions_accept_nil, test_arc_functions_accept_nil, test_block_functions_accept_nil};
  for (size_t i = 0; i < COUNT(groups); i++) {
    groups[i]([Root class], object);
    CHECK(object_getClass(object) == [Root class]);
    CHECK_EQ(object_getRetainCount_np(object), 1);
  }
  [object release];
}
