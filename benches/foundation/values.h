// The benchmarks of workloads.m for strings, numbers, data and collections.
#define ELEMENTS 64

static NSArray *names, *numbers, *shuffled_numbers, *objects, *equal_objects;
static NSMutableArray *mutable_array, *queue, *appended_array;
static NSDictionary *dictionary, *number_dictionary;
static NSMutableDictionary *mutable_dictionary;
static NSSet *object_set;
static NSMutableSet *mutable_set;
static NSCache *cache;
static NSHashTable *weak_set;
static NSString *sentence, *equal_sentence, *accented_sentence;
static NSMutableString *mutable_sentence, *appended_string;
static NSData *data;
static NSMutableData *appended_data;
// C arrays, so that choosing an argument sends no message.
static id name_at[ELEMENTS], number_at[ELEMENTS], object_at[ELEMENTS];

static void set_up_values(void) {
  id shuffled[ELEMENTS];
  cache = [NSCache new], weak_set = [[NSHashTable weakObjectsHashTable] retain];
  for (int index = 0; index < ELEMENTS; index++) {
    name_at[index] = [[NSString alloc] initWithFormat:@"property name %d", index];
    number_at[index] = shuffled[index * 37 % ELEMENTS] = [@(index) retain];
    object_at[index] = [NSObject new];
    [cache setObject:object_at[index] forKey:name_at[index]];
    [weak_set addObject:object_at[index]];
  }
  names = [[NSArray alloc] initWithObjects:name_at count:ELEMENTS];
  numbers = [[NSArray alloc] initWithObjects:number_at count:ELEMENTS];
  shuffled_numbers = [[NSArray alloc] initWithObjects:shuffled count:ELEMENTS];
  objects = [[NSArray alloc] initWithObjects:object_at count:ELEMENTS];
  equal_objects = [[NSArray alloc] initWithObjects:object_at count:ELEMENTS];
  mutable_array = [objects mutableCopy], queue = [objects mutableCopy];
  appended_array = [NSMutableArray new];
  dictionary = [[NSDictionary alloc] initWithObjects:objects forKeys:names];
  number_dictionary = [[NSDictionary alloc] initWithObjects:objects forKeys:numbers];
  mutable_dictionary = [dictionary mutableCopy];
  object_set = [[NSSet alloc] initWithArray:objects];
  mutable_set = [[NSMutableSet alloc] initWithArray:names];
  const char *text = "The quick brown fox jumps over the lazy dog, and then it rests a bit.";
  sentence = [[NSString alloc] initWithUTF8String:text];
  equal_sentence = [[NSString alloc] initWithUTF8String:text];
  accented_sentence = [[NSString alloc] initWithUTF8String:"Voix ambiguë d'un cœur qui, au zéphyr, préfère les jattes de kiwis."];
  mutable_sentence = [sentence mutableCopy], appended_string = [NSMutableString new];
  data = [[NSData alloc] initWithBytes:text length:ELEMENTS], appended_data = [NSMutableData new];
}

static long count_by_fast_enumeration(id<NSFastEnumeration> collection) {
  long count = 0;
  for (id element in collection)
    count += element != nil;
  return count;
}

static long count_by_enumerator(NSEnumerator *enumerator) {
  long count = 0;
  while ([enumerator nextObject])
    count++;
  return count;
}

static long count_by_block(NSArray *array) {
  __block long count = 0;
  [array enumerateObjectsUsingBlock:^(id object, NSUInteger index, BOOL *stop) { count++; }];
  return count;
}

static long count_entries_by_block(NSDictionary *table) {
  __block long count = 0;
  [table enumerateKeysAndObjectsUsingBlock:^(id key, id object, BOOL *stop) { count++; }];
  return count;
}

// Runs `append`, and every ELEMENTS operations also `check_and_clear`.
#define APPEND(append, check_and_clear) (append, INDEX != ELEMENTS - 1 || (check_and_clear))
#define INDEX (n & (ELEMENTS - 1))

// Each row has a name, and an expression that is true if the operation's result is correct.
#define VALUE_BENCHMARKS(ROW) \
  ROW(array_count, mutable_array.count == ELEMENTS) \
  ROW(array_index, [objects objectAtIndex:INDEX] == object_at[INDEX]) \
  ROW(array_subscript, objects[INDEX] == object_at[INDEX]) \
  ROW(mutable_array_index, [mutable_array objectAtIndex:INDEX] == object_at[INDEX]) \
  ROW(mutable_array_subscript, mutable_array[INDEX] == object_at[INDEX]) \
  ROW(array_last, mutable_array.lastObject == object_at[ELEMENTS - 1]) \
  ROW(array_for_in, count_by_fast_enumeration(objects) == ELEMENTS) \
  ROW(mutable_array_for_in, count_by_fast_enumeration(mutable_array) == ELEMENTS) \
  ROW(array_block, count_by_block(mutable_array) == ELEMENTS) \
  ROW(array_enumerator, count_by_enumerator(objects.objectEnumerator) == ELEMENTS) \
  ROW(array_append, APPEND([appended_array addObject:object_at[INDEX]], appended_array.count >= ELEMENTS && ([appended_array removeAllObjects], YES))) \
  ROW(array_push_pop, ([queue addObject:object_at[INDEX]], [queue removeLastObject], queue.count == ELEMENTS)) \
  ROW(array_queue, ([queue addObject:object_at[INDEX]], [queue removeObjectAtIndex:0], queue.count == ELEMENTS)) \
  ROW(array_replace, (queue[INDEX] = object_at[ELEMENTS - 1 - INDEX], queue.count == ELEMENTS)) \
  ROW(array_literal, @[ object_at[0], object_at[1], name_at[INDEX] ].count == 3) \
  ROW(array_create, [NSMutableArray array].count == 0) \
  ROW(array_copy, [[[mutable_array copy] autorelease] count] == ELEMENTS) \
  ROW(array_search, [names indexOfObject:name_at[INDEX]] == INDEX) \
  ROW(array_search_objects, [objects indexOfObject:object_at[INDEX]] == INDEX) \
  ROW(array_equal, [objects isEqual:equal_objects]) \
  ROW(array_sort, [[shuffled_numbers sortedArrayUsingSelector:@selector(compare:)].lastObject intValue] == ELEMENTS - 1) \
  ROW(array_sort_block, [[shuffled_numbers sortedArrayUsingComparator:^(id a, id b) { return [(NSNumber *)a compare:b]; }].lastObject intValue] == ELEMENTS - 1) \
  ROW(array_join, [names componentsJoinedByString:@", "].length > ELEMENTS) \
  ROW(dictionary_get, dictionary[name_at[INDEX]] == object_at[INDEX]) \
  ROW(dictionary_get_number, number_dictionary[number_at[INDEX]] == object_at[INDEX]) \
  ROW(mutable_dictionary_get, [mutable_dictionary objectForKey:name_at[INDEX]] != nil) \
  ROW(dictionary_replace, (mutable_dictionary[name_at[INDEX]] = object_at[n / ELEMENTS % ELEMENTS], mutable_dictionary.count == ELEMENTS)) \
  ROW(dictionary_insert_remove, ([mutable_dictionary setObject:data forKey:number_at[INDEX]], [mutable_dictionary removeObjectForKey:number_at[INDEX]], mutable_dictionary.count == ELEMENTS)) \
  ROW(dictionary_literal, @{@"name" : name_at[INDEX], @"identifier" : number_at[INDEX]}.count == 2) \
  ROW(dictionary_for_in, count_by_fast_enumeration(mutable_dictionary) == ELEMENTS) \
  ROW(dictionary_block, count_entries_by_block(dictionary) == ELEMENTS) \
  ROW(dictionary_keys, dictionary.allKeys.count == ELEMENTS) \
  ROW(dictionary_copy, [[[dictionary mutableCopy] autorelease] count] == ELEMENTS) \
  ROW(set_contains, [mutable_set containsObject:name_at[INDEX]]) \
  ROW(set_contains_object, [object_set containsObject:object_at[INDEX]]) \
  ROW(set_insert_remove, ([mutable_set addObject:object_at[INDEX]], [mutable_set removeObject:object_at[INDEX]], mutable_set.count == ELEMENTS)) \
  ROW(set_from_array, [NSSet setWithArray:names].count == ELEMENTS) \
  ROW(cache_get, [cache objectForKey:name_at[INDEX]] == object_at[INDEX]) \
  ROW(cache_set, ([cache setObject:object_at[INDEX] forKey:name_at[INDEX]], [cache objectForKey:name_at[INDEX]] != nil)) \
  ROW(weak_set_contains, [weak_set containsObject:object_at[INDEX]]) \
  ROW(weak_set_insert_remove, ([weak_set addObject:data], [weak_set removeObject:data], ![weak_set containsObject:data])) \
  ROW(string_length, sentence.length > ELEMENTS) \
  ROW(string_character, [sentence characterAtIndex:INDEX] >= ' ') \
  ROW(short_string_character, [@"abcdefgh" characterAtIndex:n & 7] == 'a' + (n & 7)) \
  ROW(mutable_string_character, [mutable_sentence characterAtIndex:INDEX] >= ' ') \
  ROW(string_equal, [sentence isEqualToString:equal_sentence]) \
  ROW(string_unequal, [name_at[INDEX] isEqual:name_at[20]] == (INDEX == 20)) \
  ROW(short_string_equal, ![@"name" isEqualToString:n & 1 ? @"age" : sentence]) \
  ROW(string_hash, sentence.hash == equal_sentence.hash) \
  ROW(string_compare, [name_at[INDEX] compare:sentence] == NSOrderedDescending) \
  ROW(string_compare_caseless, [sentence caseInsensitiveCompare:equal_sentence] == NSOrderedSame) \
  ROW(string_prefix, [name_at[INDEX] hasPrefix:@"property"]) \
  ROW(string_search, [sentence rangeOfString:@"lazy"].location == 35) \
  ROW(string_search_caseless, [sentence rangeOfString:@"LAZY" options:NSCaseInsensitiveSearch].location == 35) \
  ROW(string_search_accented, [accented_sentence rangeOfString:@"jattes"].length == 6) \
  ROW(string_substring, [sentence substringWithRange:NSMakeRange(n & 31, 20)].length == 20) \
  ROW(string_concatenate, [sentence stringByAppendingString:name_at[INDEX]].length > ELEMENTS) \
  ROW(string_append, APPEND([appended_string appendString:name_at[INDEX]], appended_string.length > ELEMENTS && ([appended_string setString:@""], YES))) \
  ROW(string_format, [NSString stringWithFormat:@"%@ is %ld years old", name_at[INDEX], n].length > 20) \
  ROW(string_format_float, [NSString stringWithFormat:@"%.2f", INDEX / 8.0].length == 4) \
  ROW(string_from_utf8, [NSString stringWithUTF8String:"a string that needs the heap"].length == 28) \
  ROW(string_to_utf8, sentence.UTF8String[0] == 'T') \
  ROW(string_split, [sentence componentsSeparatedByString:@" "].count == 15) \
  ROW(string_replace, [sentence stringByReplacingOccurrencesOfString:@"the" withString:@"a"].length == 65) \
  ROW(string_trim, [@"  a padded string \n" stringByTrimmingCharactersInSet:[NSCharacterSet whitespaceAndNewlineCharacterSet]].length == 15) \
  ROW(string_uppercase, sentence.uppercaseString.length > ELEMENTS) \
  ROW(string_copy, [[[mutable_sentence copy] autorelease] length] > ELEMENTS) \
  ROW(string_to_integer, @"123456789".intValue == 123456789) \
  ROW(string_path, [@"/usr/share/doc" stringByAppendingPathComponent:@"index.html"].pathExtension.length == 4) \
  ROW(number_box, @(n).longValue == n) \
  ROW(number_box_double, @(n + 0.5).doubleValue == n + 0.5) \
  ROW(number_compare, [(NSNumber *)number_at[INDEX] compare:number_at[0]] == (INDEX != 0)) \
  ROW(number_to_string, [number_at[INDEX] stringValue].length <= 2) \
  ROW(value_box_range, [NSValue valueWithRange:NSMakeRange(n, 1)].rangeValue.location == n) \
  ROW(data_create, [NSData dataWithBytes:name_at length:ELEMENTS].length == ELEMENTS) \
  ROW(data_bytes, ((const char *)data.bytes)[INDEX] >= ' ') \
  ROW(data_append, APPEND([appended_data appendBytes:&n length:sizeof n], appended_data.length > ELEMENTS && ([appended_data setLength:0], YES))) \
  ROW(data_base64, [data base64EncodedStringWithOptions:0].length == 88)
