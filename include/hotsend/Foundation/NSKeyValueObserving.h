/* Key-value observing: notifications of changes to another object's properties. */
#pragma once
#import <Foundation/NSKeyValueCoding.h>

@class NSSet;

typedef NS_OPTIONS(NSUInteger, NSKeyValueObservingOptions) {
  NSKeyValueObservingOptionNew = 1,
  NSKeyValueObservingOptionOld = 2,
  /** Also notifies the observer immediately on registration. */
  NSKeyValueObservingOptionInitial = 4,
  /** Also notifies the observer before each change. */
  NSKeyValueObservingOptionPrior = 8
};

typedef NS_ENUM(NSUInteger, NSKeyValueChange) {
  NSKeyValueChangeSetting = 1,
  /*
   * Mutations through -mutableArrayValueForKey: report these kinds. The old and new values are
   * arrays of the affected elements.
   */
  NSKeyValueChangeInsertion,
  NSKeyValueChangeRemoval,
  NSKeyValueChangeReplacement
};

typedef NSString *NSKeyValueChangeKey;
FOUNDATION_EXPORT NSKeyValueChangeKey const NSKeyValueChangeKindKey;
FOUNDATION_EXPORT NSKeyValueChangeKey const NSKeyValueChangeNewKey;
FOUNDATION_EXPORT NSKeyValueChangeKey const NSKeyValueChangeOldKey;
FOUNDATION_EXPORT NSKeyValueChangeKey const NSKeyValueChangeNotificationIsPriorKey;

/**
 * While an object is observed, its `isa` is a subclass, NSKVONotifying_Name, whose setters send
 * change notifications and whose -class returns the original class. objc_disposeClassPair disposes
 * of that subclass too. A mutable dictionary notifies observers of the key that is set or removed.
 *
 * Any thread may add and remove observers concurrently with changes. Observers are notified on the
 * thread that performs the change. Neither the observer nor the observed object is retained, and
 * either may be deallocated without removing the observer.
 */
@interface NSObject (NSKeyValueObserving)
- (void)addObserver:(NSObject *)observer
         forKeyPath:(NSString *)keyPath
            options:(NSKeyValueObservingOptions)options
            context:(void *)context;
/** Removes the most recent matching registration, or raises NSRangeException if there is none. */
- (void)removeObserver:(NSObject *)observer forKeyPath:(NSString *)keyPath;
- (void)removeObserver:(NSObject *)observer forKeyPath:(NSString *)keyPath context:(void *)context;

/** For observers to override. In `change`, NSNull represents nil. */
- (void)observeValueForKeyPath:(NSString *)keyPath
                      ofObject:(id)object
                        change:(NSDictionary *)change
                       context:(void *)context;

/* For manual change notification, send both messages on the same thread. */
- (void)willChangeValueForKey:(NSString *)key;
- (void)didChangeValueForKey:(NSString *)key;

/** Calls +automaticallyNotifiesObserversOf<Key>, if the class implements it. */
+ (BOOL)automaticallyNotifiesObserversForKey:(NSString *)key;
/** Calls +keyPathsForValuesAffecting<Key>, if the class implements it. */
+ (NSSet *)keyPathsForValuesAffectingValueForKey:(NSString *)key;
@end
