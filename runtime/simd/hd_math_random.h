/* Philox4x32-10 in vectors: see hd_random.h. Each 32-bit word has a 64-bit lane, whose upper half is ignored. */
#if HD_PRECISION == 64

HD_MATH_STEP void HD_MATH(philox)(HD_BITS words[4], HD_BITS key, HD_BITS a, HD_BITS b) {
  HD_BITS w0 = a, w1 = a >> 32, w2 = b, w3 = b >> 32, k0 = key, k1 = key >> 32;
  HD_UNROLLED for (int round = 0; round < HD_PHILOX_ROUNDS; ++round) {
    const HD_BITS first = HD_PASTE(hd_low_product_, HD_BITS)(w0, HD_PHILOX_FACTOR_0 + (HD_BITS){0});
    const HD_BITS second = HD_PASTE(hd_low_product_, HD_BITS)(w2, HD_PHILOX_FACTOR_1 + (HD_BITS){0});
    w0 = second >> 32 ^ (w1 ^ k0), w1 = second;
    w2 = first >> 32 ^ (w3 ^ k1), w3 = first;
    k0 += HD_PHILOX_STEP_0, k1 += HD_PHILOX_STEP_1;
  }
  words[0] = w0 & UINT32_MAX, words[1] = w1 & UINT32_MAX, words[2] = w2 & UINT32_MAX, words[3] = w3 & UINT32_MAX;
}

/* The top 53 bits of two words. Each becomes the last bits of a real, since few processors convert 64-bit lanes. */
HD_MATH_STEP HD_REALS HD_MATH(uniform_of)(HD_BITS low, HD_BITS high) {
  const HD_REALS coarse = (HD_REALS)(high | (HD_BITS)HD_ALL(0x1p20)),
                 fine = (HD_REALS)(low >> 11 | (HD_BITS)HD_ALL(0.5));
  return coarse - (0x1p20 + 0.5) + fine;
}

HD_MATH_STEP HD_BITS HD_MATH(random_bits)(HD_BITS key, HD_BITS a, HD_BITS b) {
  HD_BITS words[4];
  HD_MATH(philox)(words, key, a, b);
  return words[0] | words[1] << 32;
}

HD_MATH_STEP HD_REALS HD_MATH(random_uniform)(HD_BITS key, HD_BITS a, HD_BITS b) {
  HD_BITS words[4];
  HD_MATH(philox)(words, key, a, b);
  return HD_MATH(uniform_of)(words[0], words[1]);
}

HD_MATH_STEP HD_REALS HD_MATH(random_phase)(HD_BITS key, HD_BITS a, HD_BITS b) {
  HD_BITS words[4];
  HD_MATH(philox)(words, key, a, b);
  return HD_MATH(uniform_of)(words[2], words[3]);
}

#endif
