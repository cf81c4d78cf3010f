-- The names that the headers of C and POSIX take, with those of glibc that nvcc and g++ bring in unasked.
-- `macros` replace a word wherever it stands; `names` clash only at file scope; `stems` are names that also come with
-- a suffix for each precision, as in sinf and sinl.

---@type { header: string, macros?: string, names?: string, stems?: string }[]
return {
  {
    header = "stddef.h",
    macros = [[NULL]],
    names = [[max_align_t offsetof ptrdiff_t size_t wchar_t]],
  },
  {
    header = "stdint.h",
    macros = [[INT16_MAX INT16_MIN INT32_MAX INT32_MIN INT64_MAX INT64_MIN INT8_MAX INT8_MIN INTMAX_MAX INTMAX_MIN
      INTPTR_MAX INTPTR_MIN INT_FAST16_MAX INT_FAST16_MIN INT_FAST32_MAX INT_FAST32_MIN INT_FAST64_MAX INT_FAST64_MIN
      INT_FAST8_MAX INT_FAST8_MIN INT_LEAST16_MAX INT_LEAST16_MIN INT_LEAST32_MAX INT_LEAST32_MIN INT_LEAST64_MAX
      INT_LEAST64_MIN INT_LEAST8_MAX INT_LEAST8_MIN PTRDIFF_MAX PTRDIFF_MIN SIG_ATOMIC_MAX SIG_ATOMIC_MIN SIZE_MAX
      UINT16_MAX UINT32_MAX UINT64_MAX UINT8_MAX UINTMAX_MAX UINTPTR_MAX UINT_FAST16_MAX UINT_FAST32_MAX
      UINT_FAST64_MAX UINT_FAST8_MAX UINT_LEAST16_MAX UINT_LEAST32_MAX UINT_LEAST64_MAX UINT_LEAST8_MAX WCHAR_MAX
      WCHAR_MIN WINT_MAX WINT_MIN]],
    names = [[INT16_C INT32_C INT64_C INT8_C INTMAX_C UINT16_C UINT32_C UINT64_C UINT8_C UINTMAX_C int16_t int32_t
      int64_t int8_t int_fast16_t int_fast32_t int_fast64_t int_fast8_t int_least16_t int_least32_t int_least64_t
      int_least8_t intmax_t intptr_t uint16_t uint32_t uint64_t uint8_t uint_fast16_t uint_fast32_t uint_fast64_t
      uint_fast8_t uint_least16_t uint_least32_t uint_least64_t uint_least8_t uintmax_t uintptr_t]],
  },
  {
    header = "stdbool.h",
    macros = [[bool false true]],
  },
  {
    header = "stdarg.h",
    names = [[va_arg va_copy va_end va_list va_start]],
  },
  {
    header = "stdalign.h",
    macros = [[alignas alignof]],
  },
  {
    header = "limits.h",
    macros = [[AIO_PRIO_DELTA_MAX BC_BASE_MAX BC_DIM_MAX BC_SCALE_MAX BC_STRING_MAX BOOL_MAX BOOL_WIDTH
      CHARCLASS_NAME_MAX CHAR_BIT CHAR_MAX CHAR_MIN CHAR_WIDTH COLL_WEIGHTS_MAX DELAYTIMER_MAX EXPR_NEST_MAX
      HOST_NAME_MAX INT_MAX INT_MIN INT_WIDTH IOV_MAX LINE_MAX LLONG_MAX LLONG_MIN LLONG_WIDTH LOGIN_NAME_MAX LONG_BIT
      LONG_LONG_MAX LONG_LONG_MIN LONG_MAX LONG_MIN LONG_WIDTH MAX_CANON MAX_INPUT MB_LEN_MAX MQ_PRIO_MAX NAME_MAX
      NGROUPS_MAX NL_ARGMAX NL_LANGMAX NL_MSGMAX NL_NMAX NL_SETMAX NL_TEXTMAX NZERO PATH_MAX PIPE_BUF RE_DUP_MAX
      RTSIG_MAX SCHAR_MAX SCHAR_MIN SCHAR_WIDTH SEM_VALUE_MAX SHRT_MAX SHRT_MIN SHRT_WIDTH SSIZE_MAX TTY_NAME_MAX
      UCHAR_MAX UCHAR_WIDTH UINT_MAX UINT_WIDTH ULLONG_MAX ULLONG_WIDTH ULONG_LONG_MAX ULONG_MAX ULONG_WIDTH USHRT_MAX
      USHRT_WIDTH WORD_BIT XATTR_LIST_MAX XATTR_NAME_MAX XATTR_SIZE_MAX]],
  },
  {
    header = "float.h",
    macros = [[DBL_DECIMAL_DIG DBL_DIG DBL_EPSILON DBL_HAS_SUBNORM DBL_MANT_DIG DBL_MAX DBL_MAX_10_EXP DBL_MAX_EXP
      DBL_MIN DBL_MIN_10_EXP DBL_MIN_EXP DBL_TRUE_MIN DECIMAL_DIG FLT_DECIMAL_DIG FLT_DIG FLT_EPSILON FLT_EVAL_METHOD
      FLT_HAS_SUBNORM FLT_MANT_DIG FLT_MAX FLT_MAX_10_EXP FLT_MAX_EXP FLT_MIN FLT_MIN_10_EXP FLT_MIN_EXP FLT_RADIX
      FLT_ROUNDS FLT_TRUE_MIN LDBL_DECIMAL_DIG LDBL_DIG LDBL_EPSILON LDBL_HAS_SUBNORM LDBL_MANT_DIG LDBL_MAX
      LDBL_MAX_10_EXP LDBL_MAX_EXP LDBL_MIN LDBL_MIN_10_EXP LDBL_MIN_EXP LDBL_TRUE_MIN]],
  },
  {
    header = "errno.h",
    macros = [[E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EADV EAFNOSUPPORT EAGAIN EALREADY EBADE EBADF EBADFD EBADMSG
      EBADR EBADRQC EBADSLT EBFONT EBUSY ECANCELED ECHILD ECHRNG ECOMM ECONNABORTED ECONNREFUSED ECONNRESET EDEADLK
      EDEADLOCK EDESTADDRREQ EDOM EDOTDOT EDQUOT EEXIST EFAULT EFBIG EHOSTDOWN EHOSTUNREACH EHWPOISON EIDRM EILSEQ
      EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR EISNAM EKEYEXPIRED EKEYREJECTED EKEYREVOKED EL2HLT EL2NSYNC EL3HLT
      EL3RST ELIBACC ELIBBAD ELIBEXEC ELIBMAX ELIBSCN ELNRNG ELOOP EMEDIUMTYPE EMFILE EMLINK EMSGSIZE EMULTIHOP
      ENAMETOOLONG ENAVAIL ENETDOWN ENETRESET ENETUNREACH ENFILE ENOANO ENOBUFS ENOCSI ENODATA ENODEV ENOENT ENOEXEC
      ENOKEY ENOLCK ENOLINK ENOMEDIUM ENOMEM ENOMSG ENONET ENOPKG ENOPROTOOPT ENOSPC ENOSR ENOSTR ENOSYS ENOTBLK
      ENOTCONN ENOTDIR ENOTEMPTY ENOTNAM ENOTRECOVERABLE ENOTSOCK ENOTSUP ENOTTY ENOTUNIQ ENXIO EOPNOTSUPP EOVERFLOW
      EOWNERDEAD EPERM EPFNOSUPPORT EPIPE EPROTO EPROTONOSUPPORT EPROTOTYPE ERANGE EREMCHG EREMOTE EREMOTEIO ERESTART
      ERFKILL EROFS ESHUTDOWN ESOCKTNOSUPPORT ESPIPE ESRCH ESRMNT ESTALE ESTRPIPE ETIME ETIMEDOUT ETOOMANYREFS ETXTBSY
      EUCLEAN EUNATCH EUSERS EWOULDBLOCK EXDEV EXFULL errno]],
  },
  {
    header = "assert.h",
    macros = [[static_assert]],
    names = [[assert]],
  },
  {
    header = "math.h",
    macros = [[FP_ILOGB0 FP_ILOGBNAN FP_LLOGB0 FP_LLOGBNAN HUGE_VAL HUGE_VALF HUGE_VALL HUGE_VAL_F32 HUGE_VAL_F32X
      HUGE_VAL_F64 HUGE_VAL_F64X INFINITY MATH_ERREXCEPT MATH_ERRNO MAXFLOAT M_1_PI M_1_PIf M_1_PIl M_2_PI M_2_PIf
      M_2_PIl M_2_SQRTPI M_2_SQRTPIf M_2_SQRTPIl M_E M_Ef M_El M_LN10 M_LN10f M_LN10l M_LN2 M_LN2f M_LN2l M_LOG10E
      M_LOG10Ef M_LOG10El M_LOG2E M_LOG2Ef M_LOG2El M_PI M_PI_2 M_PI_2f M_PI_2l M_PI_4 M_PI_4f M_PI_4l M_PIf M_PIl
      M_SQRT1_2 M_SQRT1_2f M_SQRT1_2l M_SQRT2 M_SQRT2f M_SQRT2l NAN SNAN SNANF SNANF32 SNANF32X SNANF64 SNANF64X SNANL
      math_errhandling]],
    names = [[FP_INFINITE FP_INT_DOWNWARD FP_INT_TONEAREST FP_INT_TONEARESTFROMZERO FP_INT_TOWARDZERO FP_INT_UPWARD
      FP_NAN FP_NORMAL FP_SUBNORMAL FP_ZERO daddl ddivl dfmal dmull double_t dsqrtl dsubl fadd faddl fdiv fdivl ffma
      ffmal float_t fmul fmull fpclassify fsqrt fsqrtl fsub fsubl iscanonical iseqsig isfinite isgreater
      isgreaterequal isless islessequal islessgreater isnormal issignaling issubnormal isunordered iszero lgamma_r
      lgammaf32_r lgammaf32x_r lgammaf64_r lgammaf64x_r lgammaf_r lgammal_r signbit signgam]],
    stems = [[acos acosh asin asinh atan atan2 atanh canonicalize cbrt ceil copysign cos cosh drem erf erfc exp exp10
      exp2 expm1 fabs fdim finite floor fma fmax fmaximum fmaximum_mag fmaximum_mag_num fmaximum_num fmaxmag fmin
      fminimum fminimum_mag fminimum_mag_num fminimum_num fminmag fmod frexp fromfp fromfpx gamma getpayload hypot
      ilogb isinf isnan j0 j1 jn ldexp lgamma llogb llrint llround log log10 log1p log2 logb lrint lround modf nan
      nearbyint nextafter nextdown nexttoward nextup pow remainder remquo rint round roundeven scalb scalbln scalbn
      setpayload setpayloadsig significand sin sincos sinh sqrt tan tanh tgamma totalorder totalordermag trunc ufromfp
      ufromfpx y0 y1 yn]],
  },
  {
    header = "complex.h",
    macros = [[I complex]],
    stems = [[cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog conj cpow cproj creal csin
      csinh csqrt ctan ctanh]],
  },
  {
    header = "stdio.h",
    macros = [[BUFSIZ EOF FILENAME_MAX FOPEN_MAX L_ctermid L_cuserid L_tmpnam P_tmpdir RENAME_EXCHANGE
      RENAME_NOREPLACE RENAME_WHITEOUT SEEK_CUR SEEK_DATA SEEK_END SEEK_HOLE SEEK_SET TMP_MAX]],
    names = [[FILE asprintf clearerr clearerr_unlocked cookie_close_function_t cookie_io_functions_t
      cookie_read_function_t cookie_seek_function_t cookie_write_function_t ctermid cuserid dprintf fclose fcloseall
      fdopen feof feof_unlocked ferror ferror_unlocked fflush fflush_unlocked fgetc fgetc_unlocked fgetpos fgetpos64
      fgets fgets_unlocked fileno fileno_unlocked flockfile fmemopen fopen fopen64 fopencookie fpos64_t fpos_t fprintf
      fputc fputc_unlocked fputs fputs_unlocked fread fread_unlocked freopen freopen64 fscanf fseek fseeko fseeko64
      fsetpos fsetpos64 ftell ftello ftello64 ftrylockfile funlockfile fwrite fwrite_unlocked getc getc_unlocked
      getchar getchar_unlocked getdelim getline getw obstack_printf obstack_vprintf open_memstream pclose perror popen
      printf putc putc_unlocked putchar putchar_unlocked puts putw remove rename renameat renameat2 rewind scanf
      setbuf setbuffer setlinebuf setvbuf snprintf sprintf sscanf stderr stdin stdout tempnam tmpfile tmpfile64 tmpnam
      tmpnam_r ungetc vasprintf vdprintf vfprintf vfscanf vprintf vscanf vsnprintf vsprintf vsscanf]],
  },
  {
    header = "stdlib.h",
    macros = [[EXIT_FAILURE EXIT_SUCCESS MB_CUR_MAX NFDBITS RAND_MAX WCONTINUED WEXITED WNOHANG WNOWAIT WSTOPPED
      WUNTRACED]],
    names = [[WEXITSTATUS WIFCONTINUED WIFEXITED WIFSIGNALED WIFSTOPPED WSTOPSIG WTERMSIG a64l abort abs aligned_alloc
      arc4random arc4random_buf arc4random_uniform at_quick_exit atexit atof atoi atol atoll blkcnt64_t bsearch
      caddr_t calloc canonicalize_file_name clearenv comparison_fn_t daddr_t div div_t drand48 drand48_r ecvt ecvt_r
      erand48 erand48_r exit fcvt fcvt_r fd_mask free fsblkcnt64_t fsfilcnt64_t fsid_t gcvt getenv getloadavg getpt
      getsubopt grantpt initstate initstate_r ino64_t jrand48 jrand48_r l64a labs lcong48 lcong48_r ldiv ldiv_t llabs
      lldiv lldiv_t loff_t lrand48 lrand48_r malloc mblen mbstowcs mbtowc mkdtemp mkostemp mkostemp64 mkostemps
      mkostemps64 mkstemp mkstemp64 mkstemps mkstemps64 mktemp mrand48 mrand48_r nrand48 nrand48_r off64_t on_exit
      ptsname ptsname_r putenv qecvt qecvt_r qfcvt qfcvt_r qgcvt qsort qsort_r quad_t quick_exit rand rand_r random
      random_r realloc reallocarray realpath rpmatch secure_getenv seed48 seed48_r setenv setstate setstate_r srand
      srand48 srand48_r srandom srandom_r strfromd strfromf strfromf32 strfromf32x strfromf64 strfromf64x strfroml
      strtod strtod_l strtof strtof32 strtof32_l strtof32x strtof32x_l strtof64 strtof64_l strtof64x strtof64x_l
      strtof_l strtol strtol_l strtold strtold_l strtoll strtoll_l strtoq strtoul strtoul_l strtoull strtoull_l
      strtouq system u_char u_int u_long u_quad_t u_short uint ulong unlockpt unsetenv ushort valloc wcstombs
      wctomb]],
  },
  {
    header = "string.h",
    names = [[bcmp bcopy bzero explicit_bzero ffsl ffsll index memccpy memchr memcmp memcpy memfrob memmem memmove
      mempcpy memrchr memset rawmemchr rindex sigabbrev_np sigdescr_np stpcpy stpncpy strcasestr strcat strchr
      strchrnul strcmp strcoll strcoll_l strcpy strcspn strdup strdupa strerror strerror_l strerror_r strerrordesc_np
      strerrorname_np strfry strlen strncat strncmp strncpy strndup strndupa strnlen strpbrk strrchr strsep strsignal
      strspn strstr strtok strtok_r strverscmp strxfrm strxfrm_l]],
  },
  {
    header = "ctype.h",
    names = [[isalnum isalnum_l isalpha isalpha_l isascii isascii_l isblank isblank_l iscntrl iscntrl_l isctype
      isdigit isdigit_l isgraph isgraph_l islower islower_l isprint isprint_l ispunct ispunct_l isspace isspace_l
      isupper isupper_l isxdigit isxdigit_l toascii toascii_l tolower tolower_l toupper toupper_l]],
  },
  {
    header = "time.h",
    macros = [[ADJ_ESTERROR ADJ_FREQUENCY ADJ_MAXERROR ADJ_MICRO ADJ_NANO ADJ_OFFSET ADJ_OFFSET_SINGLESHOT
      ADJ_OFFSET_SS_READ ADJ_SETOFFSET ADJ_STATUS ADJ_TAI ADJ_TICK ADJ_TIMECONST CLOCKS_PER_SEC CLOCK_BOOTTIME
      CLOCK_BOOTTIME_ALARM CLOCK_MONOTONIC CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC_RAW CLOCK_PROCESS_CPUTIME_ID
      CLOCK_REALTIME CLOCK_REALTIME_ALARM CLOCK_REALTIME_COARSE CLOCK_TAI CLOCK_THREAD_CPUTIME_ID MOD_CLKA MOD_CLKB
      MOD_ESTERROR MOD_FREQUENCY MOD_MAXERROR MOD_MICRO MOD_NANO MOD_OFFSET MOD_STATUS MOD_TAI MOD_TIMECONST STA_CLK
      STA_CLOCKERR STA_DEL STA_FLL STA_FREQHOLD STA_INS STA_MODE STA_NANO STA_PLL STA_PPSERROR STA_PPSFREQ
      STA_PPSJITTER STA_PPSSIGNAL STA_PPSTIME STA_PPSWANDER STA_RONLY STA_UNSYNC TIMER_ABSTIME TIME_UTC]],
    names = [[asctime asctime_r clock clock_adjtime clock_getcpuclockid clock_getres clock_gettime clock_nanosleep
      clock_settime clock_t ctime ctime_r daylight difftime dysize getdate getdate_err getdate_r gmtime gmtime_r
      localtime localtime_r mktime nanosleep strftime strftime_l strptime strptime_l time time_t timegm timelocal
      timer_create timer_delete timer_getoverrun timer_gettime timer_settime timespec_get timespec_getres timezone
      tzname tzset]],
  },
  {
    header = "signal.h",
    macros = [[MINSIGSTKSZ SA_NOCLDSTOP SA_NOCLDWAIT SA_NODEFER SA_ONSTACK SA_RESETHAND SA_RESTART SA_SIGINFO SIGABRT
      SIGALRM SIGBUS SIGCHLD SIGCLD SIGCONT SIGFPE SIGHUP SIGILL SIGINT SIGIO SIGIOT SIGKILL SIGPIPE SIGPOLL SIGPROF
      SIGPWR SIGQUIT SIGRTMAX SIGRTMIN SIGSEGV SIGSTKFLT SIGSTKSZ SIGSTOP SIGSYS SIGTERM SIGTRAP SIGTSTP SIGTTIN
      SIGTTOU SIGURG SIGUSR1 SIGUSR2 SIGVTALRM SIGWINCH SIGXCPU SIGXFSZ SIG_BLOCK SIG_DFL SIG_ERR SIG_HOLD SIG_IGN
      SIG_SETMASK SIG_UNBLOCK sa_handler sa_sigaction si_addr si_addr_lsb si_arch si_band si_call_addr si_fd si_int
      si_lower si_overrun si_pid si_pkey si_ptr si_status si_stime si_syscall si_timerid si_uid si_upper si_utime
      si_value sigev_notify_attributes sigev_notify_function]],
    names = [[BUS_ADRALN BUS_ADRERR BUS_MCEERR_AO BUS_MCEERR_AR BUS_OBJERR CLD_CONTINUED CLD_DUMPED CLD_EXITED
      CLD_KILLED CLD_STOPPED CLD_TRAPPED FPE_CONDTRAP FPE_FLTDIV FPE_FLTINV FPE_FLTOVF FPE_FLTRES FPE_FLTSUB
      FPE_FLTUND FPE_FLTUNK FPE_INTDIV FPE_INTOVF ILL_BADIADDR ILL_BADSTK ILL_COPROC ILL_ILLADR ILL_ILLOPC ILL_ILLOPN
      ILL_ILLTRP ILL_PRVOPC ILL_PRVREG POLL_ERR POLL_HUP POLL_IN POLL_MSG POLL_OUT POLL_PRI SEGV_ACCADI SEGV_ACCERR
      SEGV_ADIDERR SEGV_ADIPERR SEGV_BNDERR SEGV_MAPERR SEGV_MTEAERR SEGV_MTESERR SEGV_PKUERR SIGEV_NONE SIGEV_SIGNAL
      SIGEV_THREAD SIGEV_THREAD_ID SI_ASYNCIO SI_ASYNCNL SI_DETHREAD SI_KERNEL SI_MESGQ SI_QUEUE SI_SIGIO SI_TIMER
      SI_TKILL SI_USER SS_DISABLE SS_ONSTACK TRAP_BRANCH TRAP_BRKPT TRAP_HWBKPT TRAP_TRACE TRAP_UNK fpregset_t greg_t
      gregset_t kill killpg mcontext_t psiginfo psignal raise sig_atomic_t sigaction sigaddset sigaltstack sigdelset
      sigemptyset sigevent_t sigfillset sighold sigignore siginfo_t siginterrupt sigismember signal sigpause
      sigpending sigprocmask sigqueue sigrelse sigset sigsuspend sigtimedwait sigwait sigwaitinfo stack_t
      ucontext_t]],
  },
  {
    header = "setjmp.h",
    names = [[jmp_buf longjmp setjmp sigjmp_buf siglongjmp sigsetjmp]],
  },
  {
    header = "locale.h",
    macros = [[LC_ADDRESS LC_ADDRESS_MASK LC_ALL LC_ALL_MASK LC_COLLATE LC_COLLATE_MASK LC_CTYPE LC_CTYPE_MASK
      LC_GLOBAL_LOCALE LC_IDENTIFICATION LC_IDENTIFICATION_MASK LC_MEASUREMENT LC_MEASUREMENT_MASK LC_MESSAGES
      LC_MESSAGES_MASK LC_MONETARY LC_MONETARY_MASK LC_NAME LC_NAME_MASK LC_NUMERIC LC_NUMERIC_MASK LC_PAPER
      LC_PAPER_MASK LC_TELEPHONE LC_TELEPHONE_MASK LC_TIME LC_TIME_MASK]],
    names = [[duplocale freelocale localeconv newlocale setlocale uselocale]],
  },
  {
    header = "fenv.h",
    macros = [[FE_ALL_EXCEPT FE_DFL_ENV]],
    names = [[FE_DIVBYZERO FE_DOWNWARD FE_INEXACT FE_INVALID FE_OVERFLOW FE_TONEAREST FE_TOWARDZERO FE_UNDERFLOW
      FE_UPWARD feclearexcept fegetenv fegetexceptflag fegetround feholdexcept fenv_t feraiseexcept fesetenv
      fesetexceptflag fesetround fetestexcept feupdateenv fexcept_t]],
  },
  {
    header = "inttypes.h",
    names = [[imaxabs imaxdiv imaxdiv_t strtoimax strtoumax wcstoimax wcstoumax]],
  },
  {
    header = "stdatomic.h",
    macros = [[ATOMIC_BOOL_LOCK_FREE ATOMIC_CHAR16_T_LOCK_FREE ATOMIC_CHAR32_T_LOCK_FREE ATOMIC_CHAR_LOCK_FREE
      ATOMIC_FLAG_INIT ATOMIC_INT_LOCK_FREE ATOMIC_LLONG_LOCK_FREE ATOMIC_LONG_LOCK_FREE ATOMIC_POINTER_LOCK_FREE
      ATOMIC_SHORT_LOCK_FREE ATOMIC_WCHAR_T_LOCK_FREE atomic_compare_exchange_strong_explicit
      atomic_compare_exchange_weak_explicit atomic_exchange_explicit atomic_fetch_add_explicit
      atomic_fetch_and_explicit atomic_fetch_or_explicit atomic_fetch_sub_explicit atomic_fetch_xor_explicit
      atomic_init atomic_load_explicit atomic_store_explicit]],
    names = [[ATOMIC_VAR_INIT atomic_bool atomic_char atomic_char16_t atomic_char32_t atomic_compare_exchange_strong
      atomic_compare_exchange_weak atomic_exchange atomic_fetch_add atomic_fetch_and atomic_fetch_or atomic_fetch_sub
      atomic_fetch_xor atomic_flag atomic_flag_clear atomic_flag_clear_explicit atomic_flag_test_and_set
      atomic_flag_test_and_set_explicit atomic_int atomic_int_fast16_t atomic_int_fast32_t atomic_int_fast64_t
      atomic_int_fast8_t atomic_int_least16_t atomic_int_least32_t atomic_int_least64_t atomic_int_least8_t
      atomic_intmax_t atomic_intptr_t atomic_is_lock_free atomic_llong atomic_load atomic_long atomic_ptrdiff_t
      atomic_schar atomic_short atomic_signal_fence atomic_size_t atomic_store atomic_thread_fence atomic_uchar
      atomic_uint atomic_uint_fast16_t atomic_uint_fast32_t atomic_uint_fast64_t atomic_uint_fast8_t
      atomic_uint_least16_t atomic_uint_least32_t atomic_uint_least64_t atomic_uint_least8_t atomic_uintmax_t
      atomic_uintptr_t atomic_ullong atomic_ulong atomic_ushort atomic_wchar_t kill_dependency memory_order
      memory_order_acq_rel memory_order_acquire memory_order_consume memory_order_relaxed memory_order_release
      memory_order_seq_cst]],
  },
  {
    header = "wchar.h",
    macros = [[WEOF]],
    names = [[btowc fgetwc fgetws fputwc fputws fwide fwprintf fwscanf getwc getwchar mbrlen mbrtowc mbsinit
      mbsnrtowcs mbsrtowcs mbstate_t open_wmemstream putwc putwchar swprintf swscanf ungetwc vfwprintf vfwscanf
      vswprintf vswscanf vwprintf vwscanf wcpcpy wcpncpy wcrtomb wcscasecmp wcscasecmp_l wcscat wcschr wcscmp wcscoll
      wcscoll_l wcscpy wcscspn wcsdup wcsftime wcslen wcsncasecmp wcsncasecmp_l wcsncat wcsncmp wcsncpy wcsnlen
      wcsnrtombs wcspbrk wcsrchr wcsrtombs wcsspn wcsstr wcstod wcstof wcstok wcstol wcstold wcstoll wcstoul wcstoull
      wcswcs wcswidth wcsxfrm wcsxfrm_l wctob wcwidth wint_t wmemchr wmemcmp wmemcpy wmemmove wmemset wprintf
      wscanf]],
  },
  {
    header = "wctype.h",
    names = [[iswalnum iswalnum_l iswalpha iswalpha_l iswblank iswblank_l iswcntrl iswcntrl_l iswctype iswctype_l
      iswdigit iswdigit_l iswgraph iswgraph_l iswlower iswlower_l iswprint iswprint_l iswpunct iswpunct_l iswspace
      iswspace_l iswupper iswupper_l iswxdigit iswxdigit_l towctrans towctrans_l towlower towlower_l towupper
      towupper_l wctrans wctrans_l wctrans_t wctype wctype_l wctype_t]],
  },
  {
    header = "threads.h",
    macros = [[ONCE_FLAG_INIT TSS_DTOR_ITERATIONS thread_local]],
    names = [[call_once cnd_broadcast cnd_destroy cnd_init cnd_signal cnd_t cnd_timedwait cnd_wait mtx_destroy
      mtx_init mtx_lock mtx_plain mtx_recursive mtx_t mtx_timed mtx_timedlock mtx_trylock mtx_unlock once_flag
      thrd_busy thrd_create thrd_current thrd_detach thrd_equal thrd_error thrd_exit thrd_join thrd_nomem thrd_sleep
      thrd_start_t thrd_success thrd_t thrd_timedout thrd_yield tss_create tss_delete tss_dtor_t tss_get tss_set
      tss_t]],
  },
  {
    header = "sys/types.h",
    names = [[blkcnt_t blksize_t clockid_t dev_t fsblkcnt_t fsfilcnt_t gid_t id_t ino_t key_t mode_t nlink_t off_t
      pid_t register_t ssize_t suseconds_t timer_t u_int16_t u_int32_t u_int64_t u_int8_t uid_t useconds_t]],
  },
  {
    header = "sys/select.h",
    macros = [[FD_SETSIZE]],
    names = [[FD_CLR FD_ISSET FD_SET FD_ZERO fd_set pselect select sigset_t]],
  },
  {
    header = "strings.h",
    names = [[ffs locale_t strcasecmp strcasecmp_l strncasecmp strncasecmp_l]],
  },
  {
    header = "sched.h",
    macros = [[SCHED_FIFO SCHED_OTHER SCHED_RR]],
    names = [[cpu_set_t sched_get_priority_max sched_get_priority_min sched_getparam sched_getscheduler sched_priority
      sched_rr_get_interval sched_setparam sched_setscheduler sched_yield]],
  },
  {
    header = "unistd.h",
    macros = [[F_LOCK F_OK F_TEST F_TLOCK F_ULOCK R_OK STDERR_FILENO STDIN_FILENO STDOUT_FILENO W_OK X_OK]],
    names = [[access alarm chdir chown close confstr dup dup2 execl execle execlp execv execve execvp faccessat fchdir
      fchown fchownat fdatasync fexecve fork fpathconf fsync ftruncate getcwd getegid geteuid getgid getgroups
      gethostid gethostname getlogin getlogin_r getopt getpgid getpgrp getpid getppid getsid getuid isatty lchown link
      linkat lockf lseek nice optarg opterr optind optopt pathconf pause pipe pread pwrite read readlink readlinkat
      rmdir setegid seteuid setgid setpgid setpgrp setregid setreuid setsid setuid sleep socklen_t swab symlink
      symlinkat sync sysconf tcgetpgrp tcsetpgrp truncate ttyname ttyname_r unlink unlinkat write]],
  },
  {
    header = "fcntl.h",
    macros = [[AT_EACCESS AT_FDCWD AT_REMOVEDIR AT_SYMLINK_FOLLOW AT_SYMLINK_NOFOLLOW FD_CLOEXEC F_DUPFD
      F_DUPFD_CLOEXEC F_EXLCK F_GETFD F_GETFL F_GETLK F_GETLK64 F_GETOWN F_RDLCK F_SETFD F_SETFL F_SETLK F_SETLK64
      F_SETLKW F_SETLKW64 F_SETOWN F_SHLCK F_UNLCK F_WRLCK O_ACCMODE O_APPEND O_ASYNC O_CLOEXEC O_CREAT O_DIRECTORY
      O_DSYNC O_EXCL O_FSYNC O_NDELAY O_NOCTTY O_NOFOLLOW O_NONBLOCK O_RDONLY O_RDWR O_RSYNC O_SYNC O_TRUNC O_WRONLY
      S_IFBLK S_IFCHR S_IFDIR S_IFIFO S_IFLNK S_IFMT S_IFREG S_IFSOCK S_IRGRP S_IROTH S_IRUSR S_IRWXG S_IRWXO S_IRWXU
      S_ISGID S_ISUID S_ISVTX S_IWGRP S_IWOTH S_IWUSR S_IXGRP S_IXOTH S_IXUSR UTIME_NOW UTIME_OMIT st_atime st_ctime
      st_mtime]],
    names = [[creat fcntl open openat]],
  },
  {
    header = "sys/stat.h",
    names = [[S_ISBLK S_ISCHR S_ISDIR S_ISFIFO S_ISLNK S_ISREG S_ISSOCK S_TYPEISMQ S_TYPEISSEM S_TYPEISSHM chmod
      fchmod fchmodat fstat fstatat futimens lstat mkdir mkdirat mkfifo mkfifoat mknod mknodat stat umask utimensat]],
  },
  {
    header = "sys/mman.h",
    macros = [[MAP_FAILED MAP_FIXED MAP_PRIVATE MAP_SHARED MCL_CURRENT MCL_FUTURE MCL_ONFAULT MS_ASYNC MS_INVALIDATE
      MS_SYNC PROT_EXEC PROT_GROWSDOWN PROT_GROWSUP PROT_NONE PROT_READ PROT_WRITE]],
    names = [[mlock mlockall mmap mprotect msync munlock munlockall munmap shm_open shm_unlink]],
  },
  {
    header = "sys/time.h",
    names = [[ITIMER_PROF ITIMER_REAL ITIMER_VIRTUAL getitimer gettimeofday setitimer utimes]],
  },
  {
    header = "dirent.h",
    macros = [[d_fileno]],
    names = [[DIR alphasort closedir dirfd fdopendir opendir readdir readdir_r rewinddir scandir seekdir telldir]],
  },
  {
    header = "dlfcn.h",
    names = [[dlclose dlerror dlopen dlsym]],
  },
  {
    header = "poll.h",
    names = [[nfds_t poll]],
  },
  {
    header = "semaphore.h",
    names = [[sem_close sem_destroy sem_getvalue sem_init sem_open sem_post sem_t sem_timedwait sem_trywait sem_unlink
      sem_wait]],
  },
  {
    header = "sys/wait.h",
    names = [[P_ALL P_PGID P_PID P_PIDFD idtype_t wait waitid waitpid]],
  },
  {
    header = "sys/socket.h",
    names = [[CMSG_ALIGN CMSG_DATA CMSG_FIRSTHDR CMSG_LEN CMSG_NXTHDR CMSG_SPACE MSG_BATCH MSG_CMSG_CLOEXEC
      MSG_CONFIRM MSG_CTRUNC MSG_DONTROUTE MSG_DONTWAIT MSG_EOR MSG_ERRQUEUE MSG_FASTOPEN MSG_FIN MSG_MORE
      MSG_NOSIGNAL MSG_OOB MSG_PEEK MSG_PROXY MSG_RST MSG_SYN MSG_TRUNC MSG_WAITALL MSG_WAITFORONE MSG_ZEROCOPY
      SCM_RIGHTS SHUT_RD SHUT_RDWR SHUT_WR SOCK_CLOEXEC SOCK_DCCP SOCK_DGRAM SOCK_NONBLOCK SOCK_PACKET SOCK_RAW
      SOCK_RDM SOCK_SEQPACKET SOCK_STREAM accept bind connect getpeername getsockname getsockopt listen recv recvfrom
      recvmsg sa_family_t send sendmsg sendto setsockopt shutdown sockatmark socket socketpair]],
  },
  {
    header = "sys/resource.h",
    names = [[PRIO_PGRP PRIO_PROCESS PRIO_USER RLIMIT_AS RLIMIT_CORE RLIMIT_CPU RLIMIT_DATA RLIMIT_FSIZE RLIMIT_NOFILE
      RLIMIT_STACK RUSAGE_CHILDREN RUSAGE_SELF getpriority getrlimit getrusage rlim_t setpriority setrlimit]],
  },
  {
    header = "sys/times.h",
    names = [[times]],
  },
  {
    header = "sys/uio.h",
    names = [[readv writev]],
  },
  {
    header = "sys/utsname.h",
    names = [[uname]],
  },
  {
    header = "glob.h",
    names = [[glob glob_t globfree]],
  },
  {
    header = "fnmatch.h",
    names = [[fnmatch]],
  },
  {
    header = "regex.h",
    names = [[active_reg_t re_syntax_options reg_errcode_t reg_syntax_t regcomp regerror regex_t regexec regfree
      regmatch_t regoff_t s_reg_t]],
  },
  {
    header = "libgen.h",
    macros = [[basename]],
    names = [[dirname]],
  },
  {
    header = "iconv.h",
    names = [[iconv iconv_close iconv_open iconv_t]],
  },
  {
    header = "syslog.h",
    names = [[LOG_FAC LOG_MAKEPRI LOG_MASK LOG_PRI LOG_UPTO closelog openlog setlogmask syslog]],
  },
  {
    header = "ftw.h",
    names = [[FTW_CHDIR FTW_D FTW_DEPTH FTW_DNR FTW_DP FTW_F FTW_MOUNT FTW_NS FTW_PHYS FTW_SL FTW_SLN ftw nftw]],
  },
  {
    header = "alloca.h",
    names = [[alloca]],
  },
  {
    header = "endian.h",
    macros = [[BIG_ENDIAN BYTE_ORDER LITTLE_ENDIAN PDP_ENDIAN]],
    names = [[be16toh be32toh be64toh htobe16 htobe32 htobe64 htole16 htole32 htole64 le16toh le32toh le64toh]],
  },
  {
    header = "ucontext.h",
    names = [[getcontext makecontext setcontext swapcontext]],
  },
}
