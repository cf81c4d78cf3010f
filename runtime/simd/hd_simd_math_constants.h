/* The constants of hd_simd_math.h. Polynomials are listed from the constant term up. They are least-squares fits of
 * the relative error on Chebyshev nodes, refitted after the rounding of each coefficient. */
#ifndef HD_SIMD_MATH_CONSTANTS_H
#define HD_SIMD_MATH_CONSTANTS_H

/* exp(r) = 1 + r + r^2 P(r), for |r| <= log(2) / 2 */
static const float hd_exp_series_f32[] = {0x1.fffffep-2F, 0x1.5554aep-3F, 0x1.555724p-5F, 0x1.1228e8p-7F,
                                          0x1.6b635cp-10F};
static const double hd_exp_series_f64[] = {
    0x1.0000000000005p-1,  0x1.555555555553dp-3,  0x1.55555555520f4p-5,  0x1.1111111118213p-7,  0x1.6c16c17f39981p-10,
    0x1.a01a01798ab29p-13, 0x1.a019a677bf8e8p-16, 0x1.71de7e3f1bf17p-19, 0x1.28a2c0e91cee8p-22, 0x1.ae7b03344ef6ap-26};

/* The same for |r| <= log(2) / 32, and 2^(k / 16) */
static const float hd_short_exp_series_f32[] = {0x1.000224p-1F, 0x1.555648p-3F};
static const double hd_short_exp_series_f64[] = {0x1.fffffffffff7dp-2, 0x1.555555548ad48p-3, 0x1.5555555bbcfe1p-5,
                                                 0x1.11123d896d4eap-7, 0x1.6c12e2a236072p-10};
static const float hd_sixteenths_f32[] = {0x1p+0F,        0x1.0b5586p+0F, 0x1.172b84p+0F, 0x1.2387a6p+0F,
                                          0x1.306fep+0F,  0x1.3dea64p+0F, 0x1.4bfdaep+0F, 0x1.5ab07ep+0F,
                                          0x1.6a09e6p+0F, 0x1.7a1148p+0F, 0x1.8ace54p+0F, 0x1.9c4918p+0F,
                                          0x1.ae89fap+0F, 0x1.c199bep+0F, 0x1.d5818ep+0F, 0x1.ea4afap+0F};
static const double hd_sixteenths_f64[] = {0x1p+0,
                                           0x1.0b5586cf9890fp+0,
                                           0x1.172b83c7d517bp+0,
                                           0x1.2387a6e756238p+0,
                                           0x1.306fe0a31b715p+0,
                                           0x1.3dea64c123422p+0,
                                           0x1.4bfdad5362a27p+0,
                                           0x1.5ab07dd485429p+0,
                                           0x1.6a09e667f3bcdp+0,
                                           0x1.7a11473eb0187p+0,
                                           0x1.8ace5422aa0dbp+0,
                                           0x1.9c49182a3f09p+0,
                                           0x1.ae89f995ad3adp+0,
                                           0x1.c199bdd85529cp+0,
                                           0x1.d5818dcfba487p+0,
                                           0x1.ea4afa2a490dap+0};

/* log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2), for |s| <= 3 - sqrt(8) */
static const float hd_log_series_f32[] = {0x1.55557ap-1F, 0x1.995edp-2F, 0x1.31e1a8p-2F};
static const double hd_log_series_f64[] = {0x1.5555555555595p-1, 0x1.999999997f26cp-2, 0x1.249249427c47dp-2,
                                           0x1.c71c51a26870dp-3, 0x1.746652b1500b2p-3, 0x1.399fd376aebe3p-3,
                                           0x1.2f17efa94bb3cp-3};

/* The same = 2 s + 2/3 s^3 + s^5 P(s^2), to about ten more bits */
static const float hd_log_tail_series_f32[] = {0x1.999a04p-2F, 0x1.245122p-2F, 0x1.dfdaf2p-3F};
static const double hd_log_tail_series_f64[] = {0x1.9999999999b48p-2, 0x1.2492492455679p-2, 0x1.c71c72306f502p-3,
                                                0x1.745ce8f051fa9p-3, 0x1.3b1f14b1a9783p-3, 0x1.0f7c6f79aa941p-3,
                                                0x1.0e614a7ab0ceap-3};

/* sin(r) = r + r^3 P(r^2), for |r| up to a little over pi / 4 */
static const float hd_sin_series_f32[] = {-0x1.555544p-3F, 0x1.1106bep-7F, -0x1.991766p-13F};
static const double hd_sin_series_f64[] = {-0x1.5555555555548p-3, 0x1.111111110f767p-7,  -0x1.a01a019bf379cp-13,
                                           0x1.71de355fe4a41p-19, -0x1.ae5e54c9c46ap-26, 0x1.5d8e3227b646cp-33};

/* cos(r) = 1 + r^2 P(r^2), likewise */
static const float hd_cos_series_f32[] = {-0x1p-1F, 0x1.55554ap-5F, -0x1.6c0c1p-10F, 0x1.99dc0cp-16F};
static const double hd_cos_series_f64[] = {-0x1p-1,
                                           0x1.555555555554bp-5,
                                           -0x1.6c16c16c1503cp-10,
                                           0x1.a01a019c94e22p-16,
                                           -0x1.27e4f7f665b3ap-22,
                                           0x1.1ee9df48e1db5p-29,
                                           -0x1.8fa85587540a2p-37};

/* log(2) as a sum whose first part, times any exponent, is exact */
static const float hd_log_two_f32[] = {0x1.62e4p-1F, 0x1.7f7d1cp-20F};
static const double hd_log_two_f64[] = {0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43};

/* 2/3 as a sum */
static const float hd_two_thirds_f32[] = {0x1.555556p-1F, -0x1.555556p-26F};
static const double hd_two_thirds_f64[] = {0x1.5555555555555p-1, 0x1.5555555555555p-55};

/* pi / 2 as a sum, for fused multiply-adds */
static const float hd_half_pi_f32[] = {0x1.921fb6p+0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F};
static const double hd_half_pi_f64[] = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

/* pi / 2 as a sum of short parts, whose products with integers below 2^13 (float) or 2^20 (double) are exact */
static const float hd_half_pi_short_f32[] = {0x1.92p+0F, 0x1.fb4p-12F, 0x1.444p-24F, 0x1.68cp-39F, 0x1.1a6264p-54F};
static const double hd_half_pi_short_f64[] = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                              0x1.b839a252049c1p-104};

/* atan(t) = t + t^3 P(t^2), for |t| <= tan(pi / 8) */
static const float hd_atan_series_f32[] = {-0x1.55544cp-2F, 0x1.9922eap-3F, -0x1.1c2608p-3F, 0x1.497f64p-4F};
static const double hd_atan_series_f64[] = {-0x1.555555555553bp-2, 0x1.99999999954eap-3,  -0x1.249249229af2fp-3,
                                            0x1.c71c70dfc90cbp-4,  -0x1.745cf83af34f6p-4, 0x1.3b110ee4d2448p-4,
                                            -0x1.10eb4d3051e8bp-4, 0x1.df09a0758aedcp-5,  -0x1.9cbac9bcc0fc3p-5,
                                            0x1.379c388708678p-5,  -0x1.24f310f67bee2p-6};

/* asin(t) = t + t^3 P(t^2), for |t| <= 1/2 */
static const float hd_asin_series_f32[] = {0x1.5555cap-3F, 0x1.3301acp-4F, 0x1.74808cp-5F, 0x1.8c2538p-6F,
                                           0x1.59652cp-5F};
static const double hd_asin_series_f64[] = {0x1.555555555538fp-3, 0x1.333333336e26dp-4,  0x1.6db6db42dc67cp-5,
                                            0x1.f1c72c11eeafep-6, 0x1.6e89f85557e58p-6,  0x1.1c6ba0146a008p-6,
                                            0x1.c70301f298704p-7, 0x1.8e9fc26940bb2p-7,  0x1.ad039c008b9f5p-8,
                                            0x1.3f20bef217577p-6, -0x1.08868a923d7cdp-6, 0x1.04fbc67cdbda1p-5};

/* erf(x) = x + x P(x^2), for |x| <= 1 */
static const float hd_erf_series_f32[] = {0x1.06eba8p-3F, -0x1.81274p-2F,   0x1.ce2d5p-4F,  -0x1.b7fe8ep-6F,
                                          0x1.542deep-8F, -0x1.a5099ep-11F, 0x1.4c2f4cp-14F};
static const double hd_erf_series_f64[] = {0x1.06eba8214db68p-3,  -0x1.812746b0379b4p-2,  0x1.ce2f21a040a5ep-4,
                                           -0x1.b82ce311f49a9p-6, 0x1.565bccf8bd912p-8,   -0x1.c02db035571f1p-11,
                                           0x1.f9a2ba5a675fap-14, -0x1.f4ca4de40ff53p-17, 0x1.b97ffcd589cc3p-20,
                                           -0x1.5c08c58c8dedp-23, 0x1.d7298f0290a9p-27,   -0x1.abe1004c263f1p-31};

/* (1 + 2 x) exp(x^2) erfc(x) = 1 + u P(2 u - 1), with u = x / (x + 3), for x from 0 until erfc(x) underflows */
static const float hd_erfc_series_f32[] = {0x1.03148cp-1F,   -0x1.8df4d4p-1F, 0x1.5d3fc6p-1F,
                                           -0x1.b0fb3cp-2F,  0x1.79a25ep-3F,  -0x1.871a94p-5F,
                                           -0x1.7120eep-12F, 0x1.423082p-8F,  -0x1.0338cep-12F};
static const double hd_erfc_series_f64[] = {
    0x1.03148b5f9261dp-1,   -0x1.8df4cdbd61a8cp-1,  0x1.5d40a2324c5d2p-1,  -0x1.b0fdddbee4e2dp-2,
    0x1.79703b437febdp-3,   -0x1.86984b2da092fp-5,  0x1.23872226ca249p-13, 0x1.426c14e8b0ae7p-8,
    -0x1.2b7899aa97aa9p-10, -0x1.b58ab65b967a9p-12, 0x1.b2031e8fe923p-13,  0x1.6abef28c9c537p-15,
    -0x1.17b8c747e70ep-15,  -0x1.cb7050590d36ap-18, 0x1.69aa986b4be68p-18, 0x1.9c1a547ecab9dp-20,
    -0x1.c095abbe772cbp-21, -0x1.8d17e13867d83p-22, 0x1.ccab7942fed5ep-24, 0x1.39e87bb36304p-24,
    -0x1.1182e5f4f5d84p-27, -0x1.1272a83cd1a7cp-27};

/* 1 / log(10) as a sum */
static const float hd_inverse_log_ten_f32[] = {0x1.bcb7b2p-2F, -0x1.5b235ep-27F};
static const double hd_inverse_log_ten_f64[] = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};

/* (1 - e)^(-1/2) = 1 + e P(e) */
static const float hd_rsqrt_series_f32[] = {0.5F};
static const double hd_rsqrt_series_f64[] = {0.5, 0.375, 0.3125};

#endif
